"""Search by absolute error, which no sums of a histogram can tell."""
