"""Gradient boosting: the rows of a fit, the search of their histograms, and the threads."""
