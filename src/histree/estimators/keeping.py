"""How a model is kept, and handed to other libraries."""

from histree.estimators.fitted import Model


class Saving(Model):
    """The methods that store any model."""


class Converting(Model):
    """The methods that hand one tree to other libraries."""
