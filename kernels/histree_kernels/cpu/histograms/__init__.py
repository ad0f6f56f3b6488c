"""Count the rows of a node by bin."""
