"""Upgrade the pickle of a subclass that stored its attributes as the first release had them."""

from typing import Any

from histree.model.fitted import Model
from histree_kernels.criteria import ENTROPY, GINI, SQUARED_ERROR, STANDARD_DEVIATION

_CRITERIA = GINI, ENTROPY, SQUARED_ERROR, STANDARD_DEVIATION  # as that release numbered them


def with_model(attributes: dict[str, Any]) -> dict[str, Any]:
    """Return attributes in which a Model stands in place of `_schema` and `_criterion`."""
    if "_schema" not in attributes:
        return attributes
    upgraded = dict(attributes)
    if "tree_" in upgraded:
        trees = (upgraded["tree_"],)
        criterion = _CRITERIA[upgraded.pop("_criterion")]
    else:
        trees = tuple(member.tree_ for member in upgraded["estimators_"])
        criterion = upgraded["estimators_"][0]._model.criterion
    upgraded["_model"] = Model(upgraded.pop("_schema"), upgraded.get("classes_"), criterion, trees)
    return upgraded
