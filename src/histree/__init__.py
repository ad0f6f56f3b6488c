"""Decision trees, forests and boosting with scikit-learn's interface.

Trees find exactly the best splits, at the speed of histogram methods. They accept data frames with
text, categories and missing values, and can be fitted on the CPU, a GPU or a Dask cluster.

The public names are those in ``__all__`` here, in `histree.ops` and in `histree.pruning`. The other
modules, and ``histree_kernels``, may change in any release.
"""

from histree import ops, pruning
from histree.config import show_config
from histree.estimators.adaboost import AdaBoostClassifier
from histree.estimators.boosting import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from histree.estimators.cart import DecisionTreeClassifier, DecisionTreeRegressor
from histree.estimators.chaid import CHAIDClassifier, CHAIDRegressor
from histree.estimators.extra_trees import ExtraTreesClassifier, ExtraTreesRegressor
from histree.estimators.forest import RandomForestClassifier, RandomForestRegressor
from histree.estimators.loading import load
from histree.estimators.multiway import C45Classifier, ID3Classifier, ID3Regressor
from histree.estimators.oblique import ObliqueTreeClassifier, ObliqueTreeRegressor
from histree.estimators.rule_set import RuleSetClassifier
from histree.export.onnx.model import export_onnx
from histree.export.plot.graphviz import export_graphviz
from histree.export.plot.importances import plot_importances
from histree.export.plot.tree import plot_tree
from histree.export.sql.expression import export_sql
from histree.export.text.indented import export_text
from histree.export.text.rules import export_rules
from histree.version import __version__

__all__ = [
    "AdaBoostClassifier",
    "C45Classifier",
    "CHAIDClassifier",
    "CHAIDRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "ExtraTreesClassifier",
    "ExtraTreesRegressor",
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "ID3Classifier",
    "ID3Regressor",
    "ObliqueTreeClassifier",
    "ObliqueTreeRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RuleSetClassifier",
    "__version__",
    "export_graphviz",
    "export_onnx",
    "export_rules",
    "export_sql",
    "export_text",
    "load",
    "ops",
    "plot_importances",
    "plot_tree",
    "pruning",
    "show_config",
]


def __dir__() -> list[str]:
    return __all__
