"""What a model of one tree can tell of itself."""

import copy
from typing import Any

from numpy.typing import ArrayLike

from histree.data.arrays import to_host
from histree.data.columns import Coded
from histree.data.encoding import as_coded
from histree.data.schema import Schema
from histree.data.source import Source
from histree.estimators.walking import Walking
from histree.export.description import Description
from histree.export.explanation import Explanation
from histree.export.plot.notebook import tree_html


class Showing(Walking):
    """The methods that explain and display a tree."""

    def explain(self, X: ArrayLike) -> Explanation:
        """Give the reasons for each row's prediction.

        Parameters
        ----------
        X : array-like or data frame of shape (n_samples, n_features)
            As for `predict`.

        Returns
        -------
        Explanation
            On the host: each row's ``prediction``, its ``leaf``, and ``contributions`` by feature
            that lead to it from the ``baseline``. ``path(row)`` and ``text(row)`` give the tests
            that a row met.
        """
        model = copy.copy(self)  # which a fit in another thread cannot change
        fitted = model._predictor()
        X = to_host(X)
        table = fitted.read(X)
        if fitted.classes is None:
            predictions = fitted.values(table)[:, 0]
        else:
            predictions = fitted.classes[fitted.positions(table)]
        given = _given_categories(X, fitted.schema)
        (leaves,) = fitted.leaves(table)
        return Explanation(Description(model), table, given, leaves, predictions)

    def _repr_html_inner(self) -> str:
        return tree_html(self) if "tree_" in vars(self) else super()._repr_html_inner()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if hasattr(self, "_repr_html_"):  # scikit-learn's setting `display` takes it away
            bundle["text/html"] = self._repr_html_()
        return bundle


def _given_categories(X: Any, schema: Schema) -> dict[int, Coded]:
    """Read the columns that have categories, with those that a Table loses because they are new."""
    positions = [i for i, feature in enumerate(schema.features) if feature.has_categories]
    if not positions:
        return {}
    source, given = Source(X, schema), {}
    for position in positions:
        column = source.column(source.keys[position])
        coded = column if isinstance(column, Coded) else as_coded(column, "X")
        given[position] = coded._replace(codes=coded.codes.copy())
    return given
