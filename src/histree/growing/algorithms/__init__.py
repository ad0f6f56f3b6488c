"""One module for each way to choose splits, stop and finish a tree."""
