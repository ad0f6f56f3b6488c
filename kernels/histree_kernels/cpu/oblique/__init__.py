"""Splits by weighted sums of features. No other learner runs these kernels."""
