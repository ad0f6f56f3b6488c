"""What a model of one tree can tell of itself."""

from histree.estimators.fitted import Model


class Showing(Model):
    """The methods that explain and display a tree."""
