"""Turn weights and targets into integers, and total them for each node."""
