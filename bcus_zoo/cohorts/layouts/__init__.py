"""One module for each way that data lies on disk, and the parts that they share."""
