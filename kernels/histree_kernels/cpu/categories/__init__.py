"""Find the best split of categorical features."""
