"""Cases and cohorts: layouts, copies, splits and the phantom."""
