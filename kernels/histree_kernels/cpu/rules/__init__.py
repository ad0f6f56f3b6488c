"""Find, simplify and choose the rules of a rule set, on bit sets of rows."""
