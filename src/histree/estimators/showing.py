"""What a model of one tree can tell of itself."""

from typing import Any

from numpy.typing import ArrayLike

from histree import parameters
from histree.data.arrays import to_host
from histree.data.columns import Coded
from histree.data.encoding import as_coded
from histree.data.features import Source
from histree.data.schema import Schema
from histree.dispatch.devices import apply_tree
from histree.estimators.walking import Walking
from histree.export.description import Description
from histree.export.explanation import Explanation
from histree.export.notebook import tree_html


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
        self._check_fitted()
        model, n_jobs, X = Description(self), parameters.job_count(self.n_jobs), to_host(X)
        tree, table = model.tree, self._read_features(X, self._schema)
        leaves, values = apply_tree(tree, table, n_jobs), self._values_of(table)
        predictions = self.classes_[tree._first_best(values)] if model.classes else values[:, 0]
        return Explanation(model, table, _given_levels(X, self._schema), leaves, predictions)

    def _repr_html_inner(self) -> str:
        return tree_html(self) if "tree_" in vars(self) else super()._repr_html_inner()

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        if hasattr(self, "_repr_html_"):  # scikit-learn's setting `display` takes it away
            bundle["text/html"] = self._repr_html_()
        return bundle


def _given_levels(X: Any, schema: Schema) -> dict[int, Coded]:
    """Read the columns that have levels, with those that a Table loses because they are new."""
    positions = [i for i, feature in enumerate(schema.features) if feature.has_levels]
    if not positions:
        return {}
    source, given = Source(X, schema.names), {}
    for position in positions:
        column = source.column(source.keys[position])
        coded = column if isinstance(column, Coded) else as_coded(column, "X")
        given[position] = coded._replace(codes=coded.codes.copy())
    return given
