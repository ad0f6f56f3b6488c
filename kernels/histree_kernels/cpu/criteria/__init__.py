"""One module for each criterion: its impurity, the score of a cut, and a bound on that score."""
