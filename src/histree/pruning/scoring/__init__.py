"""Judge the nested trees of a cost-complexity pruning by a scikit-learn scorer."""
