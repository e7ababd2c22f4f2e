"""The steps by which a scan is found on a scanner's screen."""
