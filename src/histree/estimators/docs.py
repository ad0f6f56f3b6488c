"""The parts of the docstrings that the estimators share."""

from textwrap import indent
from typing import TypeVar

Class = TypeVar("Class", bound=type)

_PARTS = {
    "cart": """
splitter : {"best", "hist", "random"}, default="best"
    {splitter}
{splits}
""",
    "splitter": """
"best" finds the best of all thresholds. "hist" tries only the edges of the bins, and "random"
one random threshold for each feature; those two need ``missing="learn"``.
""",
    "splits": """
missing : {"learn", "surrogate", "fractional"}, default="learn"
    A row that lacks a split's value goes to the better side; or as rpart's surrogate splits say;
    or down both sides, with its weight divided.
categorical_split : {"subset", "one_vs_rest"}, default="subset"
    Part the categories into any two sets, or take one from the rest. The best subset is
    found for regression, two classes, or up to 12 categories. Otherwise categories are cut in the
    order of their share of each of the 16 heaviest classes. An ordered category is always cut in
    its order.
pool_rare_levels : bool, default=True
    Guard against memorising a column of many categories. When features compete for a node, a
    subset's gain is lowered by 1.3 times the target's variance for each category after the second.
    A regression may set one large category apart for free. False gives the trees of rpart.
{monotonic_cst}
    It needs one output and ``missing="learn"``.
""",
    "monotonic_cst": """
monotonic_cst : array-like or dict, default=None
    For each feature, or for some by name or index: 1 if the prediction must not fall as it rises,
    -1 if it must not rise, or 0. A classifier's prediction is the probability of its second class.
    Not for unordered categories, or more than two classes.
""",
    "target_criteria": """
criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
    The impurity that splits reduce. Under "absolute_error" a leaf predicts its median. Under
    "poisson" y is a count or a rate, and a row's weight is its exposure. "friedman_mse" is the
    same as the first.
poisson_shrink : float, default=None
    Draw each leaf's rate towards that of all rows, as rpart's ``shrink`` does: 1 is usual, and
    less draws harder. With None, every leaf must have an event.
""",
    "oblique": """
max_terms : int, default=32
    The most features in a sum, from 1 to 256. A sum takes only those that earn their place. Use 2
    or 3 for a tree that people will read; 1 gives CART's tree.
ridge_alpha : float, default=10.0
    The penalty on a sum's weights, for features that are standardised in the node. It counts for
    as much as so many rows, so it steadies small nodes and leaves large ones alone.
""",
    "class_weight": """
class_weight : dict, "balanced" or None, default=None
    A weight for each label, which multiplies `sample_weight`. "balanced" gives weights in inverse
    proportion to the number of rows whose weight is not 0. A label that the dict lacks weighs 1,
    and then a key that is no label is an error. Several outputs, where they are taken, need a list
    with a dict for each, and their weights are multiplied.
""",
    "cost_matrix": """
cost_matrix : array-like of shape (n_classes, n_classes), DataFrame or dict, default=None
    The cost of predicting a column's class where the truth is the row's, in the order of
    `classes_`, with 0 on the diagonal. A pandas DataFrame is matched by its labels, and so is
    ``{(truth, prediction): cost}`` or ``{truth: {prediction: cost}}``; a mistake that these leave
    out costs 1. Splits and pruning heed the costs, and ``predict`` gives the class of least
    expected cost. ``predict_proba`` still gives the leaf's shares.
""",
    "class_prior": """
class_prior : array-like of shape (n_classes,), Series or dict, default=None
    Each class's share of the rows that will be predicted, in the order of `classes_` or by label.
    The shares are positive and sum to 1. Each class's weights are scaled to its share, so
    ``predict_proba`` reflects them. None means the shares of the training weight.
""",
    "pruning": """
pruning : str, pruner or None, default=None
    "cost_complexity", "reduced_error", "pre_pruning", "error_based", "pessimistic",
    "minimum_error", or an object from `histree.pruning`. The last three names need a classifier.
    ``CostComplexity`` can also prune by a scorer, or to a number of leaves.
""",
    "min_samples_split": """
min_samples_split : int or float, default=2
    The fewest rows that a node needs to be split. A float is a fraction of all rows.
""",
    "settings": """
max_depth : int, default=None
    The most splits on a path.
min_samples_leaf : int or float, default=1
    The fewest rows in a leaf that has any. A float is a fraction of all rows. Under
    ``missing="fractional"`` each part of a row counts as one; `min_weight_fraction_leaf` weighs it.
{limits}
max_bins : int, default=255
    Bins for each feature, from 2 to 255, where histograms are used. It never changes an exact tree.
{reading}
{resources}
""",
    "limits": """
min_weight_fraction_leaf : float, default=0.0
    The least share of the total weight in such a leaf.
random_state : int, RandomState or None, default=None
    Seeds the random draws. Ties are never broken at random.
max_leaf_nodes : int, default=None
    The most leaves. The splits that gain most are made first, until one does not fit.
min_impurity_decrease : float, default=0.0
    The least drop in impurity, times the node's share of the total weight, worth a split.
min_impurity_split : float, default=0.0
    A node whose impurity is below this is a leaf.
ccp_alpha : float, default=0.0
    Remove the subtrees that lower the impurity by no more than this for each leaf that they add.
""",
    "chaid": """
alpha_merge : float, default=0.05
    Two groups of categories are merged if the p-value of their difference is above this.
alpha_split : float, default=0.05
    A node is split only if the adjusted p-value of its best feature is at most this.
exhaustive : bool, default=False
    Whether to merge down to two groups, whatever `alpha_merge` is, and keep the most significant
    grouping on the way.
bonferroni : bool, default=True
    Whether to multiply a feature's p-value by the number of groupings that it could have had.
n_bins : int, default=10
    Each numeric feature is cut once into at most so many bins of equal weight, from 2 to 255.
max_depth : int or None, default=3
    The most splits on a path.
min_samples_split : int or float, default=100
    The fewest rows that a node needs to be split, whatever they weigh. A float is a fraction.
min_samples_leaf : int or float, default=50
    The fewest rows in a leaf, in the same way. A smaller group joins the one that is most like it.
{limits}
{pruning}
{max_features}
{reading}
{resources}
""",
    "reading": """
categorical_features : "from_dtype", array-like or None, default="from_dtype"
    The categorical features: those of text, category or enum type; or the
    names, the indices or a mask of some columns; or none.
""",
    "resources": """
handle_unknown : {"missing", "warn", "error"}, default="missing"
    What a category that is not in ``categories_`` does in later rows: count as missing; count as
    missing, with a warning; or raise ValueError. The message names the nearest known category.
n_jobs : int, default=None
    Threads. None means the cores that the process may use, up to ``OMP_NUM_THREADS``; -1 means all
    of them, -2 all but one, and so on. It never changes the model.
device : {"auto", "cpu", "cuda", "cuda:N"}, default="auto"
    Where to fit; the model is the same. "auto" uses a GPU if the data is on it or the fit would be
    faster there. Prediction runs, and leaves its result, where its input is.
verbose : int or bool, default=0
    Whether to tell which device was chosen and why, and to show progress on long fits.
""",
    "boosting": """
learning_rate : float, default=0.1
    Multiplies the values of every tree.
max_iter : int, default=100
    The most rounds.
max_leaf_nodes : int or None, default=31
    The most leaves in a tree. The splits that gain most are made first.
max_depth : int, default=None
    The most splits on a path.
min_samples_leaf : int, default=20
    The fewest rows in a leaf, whatever they weigh.
l2_regularization : float, default=0.0
    Is added to a leaf's sum of hessians, which shrinks the values of small leaves.
max_features : float, default=1.0
    The share of the features that each node draws at random.
subsample : float, default=1.0
    The chance that a round's trees grow from a given row.
splitter : {"hist", "best"}, default="hist"
    "hist" tries only the edges of the bins. "best" finds the best of all thresholds.
max_bins : int, default=255
    Bins for each numeric feature, from 2 to 255. It never changes a model under "best".
pool_rare_levels : bool, default=True
    Guard against memorising categories: a subset's gain is lowered by what the choice among so many
    subsets would gain on noise. False gives the splits of scikit-learn.
{monotonic_cst}
interaction_cst : {"pairwise", "no_interactions"} or sequence of sets, default=None
    The features that may be tested on one path: any two, only one, or those of one set of names or
    indices. The features that no set has make one more.
early_stopping : "auto" or bool, default="auto"
    Whether to stop once the score no longer rises. "auto" does with more than 10,000 rows, or with
    ``X_val``. The rounds that did not help are kept.
scoring : str, callable or None, default="loss"
    That score: the negated loss, a scikit-learn scorer or its name, or None for ``score``.
validation_fraction : float, int or None, default=0.1
    The share or number of rows to set aside for it, evenly from each class. None judges by the
    training rows.
n_iter_no_change : int, default=10
    Stop when none of so many rounds has beaten the one before them.
tol : float, default=1e-7
    By how much it must be beaten.
warm_start : bool, default=False
    Whether ``fit`` keeps the rounds that it has, and adds more up to `max_iter`. The columns,
    categories, classes and loss stay those of the first fit.
random_state : int, RandomState or None, default=None
    Seeds the draws of validation rows, of `subsample` and of `max_features`.
""",
    "rounds": """
do_early_stopping_ : bool
    Whether early stopping was on.
train_score_ : ndarray of shape (n_iter_ + 1,)
    The score on the training rows, before any round and after each; empty without early stopping.
    A scorer is given at most 10,000 of them.
validation_score_ : ndarray of shape (n_iter_ + 1,)
    The same on the validation rows; empty if there are none.
""",
    "random_forest": """
n_estimators : int, default=100
    The number of trees.
splitter : {"best", "hist", "random"}, default="best"
    {splitter}
bootstrap : bool, default=True
    {bootstrap}
""",
    "extra_trees": """
n_estimators : int, default=100
    The number of trees.
splitter : {"best", "hist", "random"}, default="random"
    {splitter}
bootstrap : bool, default=False
    {bootstrap}
""",
    "bootstrap": """
Whether each tree takes each row a random number of times, drawn from a Poisson distribution
whose mean is in proportion to the row's weight. The tree then sees only those counts. A draw of
no rows takes one row at random. If False, each tree has every row, with its weight.
""",
    "forest": """
max_samples : int or float, default=None
    The expected size of a bootstrap, or its ratio to the sum of the rows' weights, up to 100 draws
    a row. None is the number of rows whose weight is not 0.
oob_score : bool or callable, default=False
    Whether to score each row by the trees that did not draw it; or a ``metric(y, predicted)``.
oob_importances : bool, default=False
    Whether to find `oob_importances_`. Like `oob_score`, it needs `bootstrap`.
warm_start : bool, default=False
    Whether ``fit`` keeps the trees that it has, and adds more up to `n_estimators`. The columns,
    categories and classes stay those of the first fit, so a new category is unknown. `missing` and
    `monotonic_cst` must stay the same; with `oob_score` or `oob_importances`, so must the rows,
    their order and weights, `bootstrap` and `max_samples`.
{splits}
{min_samples_split}
{settings}
""",
    "forest_classifier": """
criterion : {"gini", "entropy", "log_loss"}, default="gini"
    The impurity that splits reduce. The last two are the same.
max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
    How many features each node draws at random; a float is a fraction.
class_weight : dict, "balanced", "balanced_subsample" or None, default=None
    A weight for each label, which multiplies `sample_weight`. With `bootstrap`, "balanced" gives
    each class the same chance of being drawn, and "balanced_subsample" evens out the classes within
    each draw. Without it, both give weights in inverse proportion to the number of rows whose
    weight is not 0. Several outputs take a list with a dict for each; their weights are multiplied.
{forest}
""",
    "forest_regressor": """
{target_criteria}
max_features : int, float, {"sqrt", "log2"} or None, default=1.0
    How many features each node draws at random; a float is a fraction.
keep_targets : bool, default=False
    Whether to keep the training targets of each leaf, which `predict_quantiles` needs. That takes
    4 bytes for each row and tree, or 12 with weights, and 8 for each node.
{forest}
""",
    "forest_classifier_attributes": """
{classes}
{trees}
oob_decision_function_ : ndarray of shape (n_samples, n_classes)
    The probabilities behind it. Several outputs add a last axis.
{oob_importances}
{attributes}
""",
    "forest_regressor_attributes": """
{trees}
oob_prediction_ : ndarray of shape (n_samples,)
    The predictions behind it. Several outputs add a last axis.
{oob_importances}
{attributes}
""",
    "oob_importances": """
oob_importances_ : ndarray of shape (n_features,)
    If `oob_importances` is set, how much a tree's loss on the rows that it did not draw rises when
    a feature is shuffled among them, on average over the trees. The loss is the share of wrong
    classes, or what a regression's `criterion` measures. It is unweighted, as `oob_score_` is.
oob_importances_std_ : ndarray of shape (n_features,)
    The standard deviation of that rise over the trees.
""",
    "trees": """
estimators_ : list
    The trees, each an ordinary fitted model. Trees may be removed, or added from a forest that has
    the same columns, categories, classes and `missing`.
oob_score_ : float
    If `oob_score` is set, the score on the rows that some tree did not draw. It is unweighted:
    each row counts once, whatever `sample_weight` and `class_weight` are, unless its
    `sample_weight` is 0.
""",
    "max_features": """
max_features : int, float, {"sqrt", "log2"} or None, default=None
    How many features each node draws at random; a float is a fraction. If all that it drew are
    constant there, it draws on until one is not.
""",
    "classes": """
classes_ : ndarray of shape (n_classes,)
    The sorted labels, in y's type. With several outputs, a list of those of each.
n_classes_ : int
    Their number, or an array of each output's.
""",
    "tree": """
tree_ : Tree
    The nodes, as flat arrays under scikit-learn's names.
pruning_table_ : PruningTable
    The trees that were compared, if `CostComplexity` pruned this one.
max_features_ : int
    The number that `max_features` stood for.
""",
    "attributes": """
feature_importances_ : ndarray of shape (n_features,)
    Each feature's share of the drop in impurity, or in the loss.
categories_ : list
    Each feature's categories, or None if it has none.
device_ : str
    The device that the fit ran on: "cpu" or "cuda:N".
n_features_in_ : int
    The number of features at fit.
feature_names_in_ : ndarray of shape (n_features,)
    Their names, if X was a frame whose column names are all text.
n_outputs_ : int
    The number of columns of y. Only CART and its forests take more than 1.
""",
}


def _expanded(text: str) -> str:
    lines = text.split("\n")
    for i, line in enumerate(lines):
        if (name := line.strip()).startswith("{"):
            part = _expanded(_PARTS[name.strip("{}")].strip())
            lines[i] = indent(part, line.removesuffix(name))
    return "\n".join(lines)


def with_shared_docs(cls: Class) -> Class:
    """Replace each line of a docstring that is a part's name in braces."""
    cls.__doc__ = _expanded(cls.__doc__ or "")
    return cls
