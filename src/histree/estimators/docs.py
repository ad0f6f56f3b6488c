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
How the threshold of a split is chosen. "best" finds the best of all possible thresholds. "hist"
tries only the edges of `max_bins` bins, so it may miss the best one. "random" tries one random
threshold for each feature. "hist" and "random" need ``missing="learn"``.
""",
    "splits": """
missing : {"learn", "surrogate", "fractional"}, default="learn"
    Where a split sends a row whose value is missing.

    - "learn": to the side that gave the better split in training. This is the fastest.
    - "surrogate": where a split on another feature that mimics this one sends it, as in R's
      rpart.
    - "fractional": down both branches, each with a share of the row's weight.
categorical_split : {"subset", "one_vs_rest"}, default="subset"
    How an unordered categorical feature is split. "subset" divides its categories into any two
    groups, and "one_vs_rest" separates one category from all the others. An ordered categorical
    is always split at a point in its order.

    The best subset is found for regression, for two classes, or for up to 12 categories. Beyond
    that, a fast search finds a good one.
pool_rare_levels : bool, default=True
    Whether to penalise splits on features that have many categories. Among many categories some
    subset looks good by chance, so without the penalty a column such as an ID wins splits and
    the tree overfits. Set it to False to match rpart, which has no such penalty.
{monotonic_cst}
    It also needs a single output and ``missing="learn"``.
""",
    "monotonic_cst": """
monotonic_cst : array-like or dict, default=None
    Force the prediction to move in one direction as a feature increases: 1 means that it never
    decreases, -1 that it never increases, and 0 sets no constraint. Give one value for each
    feature, or a dict keyed by column name or index, such as ``{"income": 1}``. In a classifier
    the constraint applies to the probability of the second class. It is not supported for
    unordered categorical features, or for more than two classes.
""",
    "target_criteria": """
criterion : {"squared_error", "absolute_error", "poisson"}, default="squared_error"
    The error that splits try to reduce.

    - "squared_error": each leaf predicts its mean. "friedman_mse" is accepted as another name
      for it.
    - "absolute_error": each leaf predicts its median. This resists outliers, but is much slower
      to fit.
    - "poisson": for counts and rates. If rows were observed for different lengths of time, pass
      the rate as y and the time (the exposure) as `sample_weight`.
poisson_shrink : float, default=None
    With ``criterion="poisson"``, pull each leaf's rate towards the overall rate, as rpart's
    ``shrink`` does. 1 is the usual value, and smaller values pull harder. With None, rates are
    not shrunk, and no split may create a leaf whose targets are all 0.
""",
    "oblique": """
max_terms : int, default=32
    The maximum number of features in one split's weighted sum, from 1 to 256. A feature is
    included only if it helps enough. Use 2 or 3 for a tree that people will read; 1 gives an
    ordinary CART tree.
ridge_alpha : float, default=10.0
    The strength of the ridge penalty on the weights of a sum, whose features are standardised in
    the node. It acts like that many extra rows, so it matters in small nodes and hardly at all in
    large ones. Raise it if small nodes overfit. Lower it if the signal is a small difference
    between highly correlated features.
""",
    "class_weight": """
class_weight : dict, "balanced" or None, default=None
    Make some classes count for more than others. A dict maps labels to weights, and a label
    that it leaves out has weight 1. "balanced" gives rarer classes larger weights, in inverse
    proportion to their number of rows (not counting rows of weight 0). Each row's class weight
    is multiplied by its `sample_weight`.
""",
    "cost_matrix": """
cost_matrix : array-like of shape (n_classes, n_classes), DataFrame or dict, default=None
    The cost of each kind of mistake, if some are worse than others. ``cost_matrix[i][j]`` is
    the cost of predicting class j when the true class is i, in the order of `classes_`. The
    diagonal must be 0. To go by label instead, pass a pandas DataFrame,
    ``{(truth, prediction): cost}`` or ``{truth: {prediction: cost}}``; any mistake that you
    leave out then costs 1.

    Splitting and pruning take the costs into account, and ``predict`` returns the class with
    the lowest expected cost. ``predict_proba`` still returns probabilities.
""",
    "class_prior": """
class_prior : array-like of shape (n_classes,), Series or dict, default=None
    How common each class will be in the data that you predict, if that differs from the
    training data. Give positive fractions that sum to 1, in the order of `classes_` or by
    label. The training rows are reweighted to match, so ``predict_proba`` reflects these
    priors.
""",
    "pruning": """
pruning : str, pruner or None, default=None
    How to prune the tree after it is grown, to reduce overfitting. None does not prune.
    "cost_complexity", which chooses the size by cross-validation, is a good first choice. The
    other names are "reduced_error", "pre_pruning" and, for classifiers only, "error_based",
    "pessimistic" and "minimum_error". To change a method's settings, pass an object from
    `histree.pruning`, such as ``CostComplexity(max_leaves=10)``.
""",
    "min_samples_split": """
min_samples_split : int or float, default=2
    A node with fewer rows than this is not split. A float is a fraction of the training rows.
    Raise it for a smaller tree.
""",
    "settings": """
max_depth : int, default=None
    The maximum number of splits between the root and a leaf. None sets no limit. Lower it for a
    smaller tree that overfits less.
min_samples_leaf : int or float, default=1
    The minimum number of training rows in a leaf. A float is a fraction of the training rows.
    Raise it for a smaller tree with steadier predictions. A branch that gets no rows at all is
    exempt. With ``missing="fractional"``, a fractional row counts as a whole one here; use
    `min_weight_fraction_leaf` to count it by its weight.
{limits}
max_bins : int, default=255
    The number of histogram bins for each feature, from 2 to 255. The bins only speed up the
    search and do not change the tree, unless the estimator has ``splitter="hist"``.
{reading}
{resources}
""",
    "limits": """
min_weight_fraction_leaf : float, default=0.0
    The minimum weight of a leaf, as a fraction of the total sample weight. It works like
    `min_samples_leaf`, but counts weight instead of rows.
random_state : int, RandomState or None, default=None
    The seed for every random choice, such as the features that `max_features` samples. Pass an
    int to get the same model each time. Ties between splits are never broken at random.
max_leaf_nodes : int, default=None
    The maximum number of leaves. The splits that reduce impurity most are made first, and
    growth stops at the first one that would exceed the limit. None sets no limit.
min_impurity_decrease : float, default=0.0
    Make a split only if it reduces impurity by at least this much. The reduction is first
    multiplied by the node's fraction of the total sample weight. Raise it for a smaller tree.
min_impurity_split : float, default=0.0
    A node whose impurity is below this value is not split.
ccp_alpha : float, default=0.0
    The strength of cost-complexity pruning. A subtree is removed unless it reduces impurity by
    more than this for each leaf that it adds. Raise it for a smaller tree; 0 turns it off.
""",
    "chaid": """
alpha_merge : float, default=0.05
    The significance level for merging. Two groups of categories are merged if the p-value of
    their difference is above it. Lower it for fewer branches at each split.
alpha_split : float, default=0.05
    The significance level for splitting. A node is split only if the adjusted p-value of its
    best feature is at most this. Lower it for a smaller tree.
exhaustive : bool, default=False
    Whether to use Exhaustive CHAID, which goes on merging until two groups are left and keeps
    the most significant grouping that it saw. It ignores `alpha_merge`.
bonferroni : bool, default=True
    Whether to apply the Bonferroni correction, which multiplies a feature's p-value by the
    number of ways in which its categories could have been grouped. Without it, features with
    many categories are favoured.
n_bins : int, default=10
    Before the tree is grown, each numeric feature is cut into at most this many bins of equal
    weight, from 2 to 255. Raise it for finer intervals.
max_depth : int or None, default=3
    The maximum number of splits between the root and a leaf. None sets no limit.
min_samples_split : int or float, default=100
    A node with fewer rows than this is not split, whatever their sample weights. A float is a
    fraction of the training rows. Lower it if you have fewer than about 1,000 rows.
min_samples_leaf : int or float, default=50
    The minimum number of rows in a leaf, counted in the same way. A group that is too small is
    merged with the most similar one.
{limits}
{pruning}
{max_features}
{reading}
{resources}
""",
    "reading": """
categorical_features : "from_dtype", array-like or None, default="from_dtype"
    Which features are categorical. "from_dtype" takes the columns that hold text or have a
    categorical or enum type. To choose them yourself, as for categories that are stored as
    numbers, pass column names, column indices or a boolean mask; include the text columns too.
    None means that no feature is categorical.
""",
    "resources": """
handle_unknown : {"missing", "warn", "error"}, default="missing"
    What to do with an unknown category, one that ``fit`` did not see. "missing" treats it as a
    missing value, "warn" does the same with a warning, and "error" raises ValueError. The
    message suggests the closest known category, which helps to find typing mistakes.
n_jobs : int, default=None
    The number of threads. None uses all the cores available to the process, up to
    ``OMP_NUM_THREADS`` if that is set. -1 uses all of them, -2 all but one, and so on. The
    model is the same for any number.
device : {"auto", "cpu", "cuda", "cuda:N"}, default="auto"
    Whether to fit on the CPU or on a GPU; "cuda:N" picks GPU number N. "auto" uses a GPU if the
    data is already on it or the fit would be faster there. The model is the same on every
    device. Prediction ignores this setting: it runs, and returns its result, wherever X is.
verbose : int or bool, default=0
    If true, print which device was chosen and why, and show a progress bar during long fits.
""",
    "boosting": """
learning_rate : float, default=0.1
    The factor by which each tree's values are shrunk. Lower values often generalise better, but
    need a higher `max_iter`.
max_iter : int, default=100
    The maximum number of boosting rounds. Early stopping may end the fit sooner.
max_leaf_nodes : int or None, default=31
    The maximum number of leaves in each tree. The splits that reduce the loss most are made
    first. Raise it to fit more complex patterns, or lower it to overfit less. None sets no
    limit.
max_depth : int, default=None
    The maximum number of splits between a tree's root and a leaf. None sets no limit.
min_samples_leaf : int, default=20
    The minimum number of rows in a leaf, whatever their sample weights. Raise it to overfit
    less; lower it on very small data.
l2_regularization : float, default=0.0
    The L2 penalty on leaf values. Raise it to shrink them towards 0, most of all in small
    leaves. It is added to each leaf's sum of hessians.
max_features : float, default=1.0
    The fraction of the features that is sampled at each node as candidates for its split. Lower
    it to make the trees more varied, which can reduce overfitting.
subsample : float, default=1.0
    The fraction of the rows that each round uses, on average. Each row is sampled with this
    probability. Values below 1 can reduce overfitting.
splitter : {"hist", "best"}, default="hist"
    How the threshold of a split is chosen. "hist" tries only the edges of the bins. "best"
    finds the best of all possible thresholds; it is slower, and helps when the target has a
    sharp step inside a bin.
max_bins : int, default=255
    The maximum number of bins for each numeric feature, from 2 to 255. Fewer bins give coarser
    thresholds. With ``splitter="best"`` it does not change the model.
pool_rare_levels : bool, default=True
    Whether to penalise splits on features that have many categories. Among many categories some
    subset looks good by chance, so without the penalty the model tends to memorise them. Set it
    to False to get the same splits as scikit-learn.
{monotonic_cst}
interaction_cst : {"pairwise", "no_interactions"} or sequence of sets, default=None
    Limit which features may be used together on one path from a root to a leaf. "pairwise"
    allows any two, and "no_interactions" only one. With sets of column names or indices, a path
    may use the features of one set; those that you do not list form one more set. None sets no
    limit.
early_stopping : "auto" or bool, default="auto"
    Whether to stop adding rounds when the score stops improving. "auto" turns it on if there
    are more than 10,000 rows, if ``fit`` is given ``X_val``, or if a warm start continues a fit
    that used it. The last rounds, which did not improve the score, stay in the model.
scoring : str, callable or None, default="loss"
    The score that early stopping watches. "loss" is the model's own loss, negated so that
    higher is better. You can also pass a scikit-learn scorer or its name, or None to use the
    ``score`` method.
validation_fraction : float, int or None, default=0.1
    The fraction (a float) or number (an int) of the rows to set aside as validation rows for
    early stopping, stratified by class. With None, the training rows are scored instead. It is
    not used if ``fit`` is given ``X_val``.
n_iter_no_change : int, default=10
    Early stopping ends the fit when none of this many latest rounds beats the score from before
    them. Raise it to wait longer.
tol : float, default=1e-7
    The score must improve by more than this to count for early stopping. Raise it to stop
    sooner.
warm_start : bool, default=False
    If True, calling ``fit`` again keeps the existing rounds and adds more, up to `max_iter`.
    The columns, categories, classes and loss stay those of the first fit.
random_state : int, RandomState or None, default=None
    The seed for choosing validation rows, and for the sampling of `subsample` and
    `max_features`. Pass an int to get the same model each time.
""",
    "rounds": """
do_early_stopping_ : bool
    Whether the fit used early stopping.
train_score_ : ndarray of shape (n_iter_ + 1,)
    The score on the training rows before the first round and after each round. It is empty
    without early stopping. If `scoring` is not "loss", at most 10,000 rows are scored.
validation_score_ : ndarray of shape (n_iter_ + 1,)
    The same scores on the validation rows. It is empty if there were none.
""",
    "random_forest": """
{n_estimators}
splitter : {"best", "hist", "random"}, default="best"
    {splitter}
bootstrap : bool, default=True
    {bootstrap}
""",
    "extra_trees": """
{n_estimators}
splitter : {"best", "hist", "random"}, default="random"
    {splitter}
bootstrap : bool, default=False
    {bootstrap}
""",
    "bootstrap": """
If True, each tree is grown on its own bootstrap sample of the rows. A row is sampled a random
(Poisson) number of times, in proportion to its weight on average, and those counts replace the
weights in that tree. If False, every tree uses all the rows with their weights.
""",
    "forest": """
max_samples : int or float, default=None
    The average size of each bootstrap sample. An int is a number of rows. A float is a fraction
    of the rows or, if they are weighted, of their total weight. None means the number of rows
    whose weight is not 0, and the limit is 100 times that. Lower it for faster fits and more
    varied trees. It needs ``bootstrap=True``.
oob_score : bool or callable, default=False
    Whether to compute `oob_score_`, an estimate of the score on new data that needs no
    validation rows. Each training row is predicted by the trees whose bootstrap samples left it
    out. The score is accuracy or R², unless you pass a function ``metric(y, predicted)``. It
    needs ``bootstrap=True``.
oob_importances : bool, default=False
    Whether to compute the permutation importances `oob_importances_`. Unlike
    `feature_importances_`, they do not favour features with many distinct values. It needs
    ``bootstrap=True``.
warm_start : bool, default=False
    If True, calling ``fit`` again keeps the existing trees and adds more, up to `n_estimators`.
    The columns, categories and classes stay those of the first fit, so a new category counts as
    unknown. Do not change `missing`, `categorical_features` or `monotonic_cst` between fits.
    With `oob_score` or `oob_importances`, also keep the same rows, row order, weights,
    `bootstrap` and `max_samples`.
{splits}
{min_samples_split}
{settings}
""",
    "forest_classifier": """
{class_criteria}
max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
    {sampled_features}
    Lower it for faster fits and more varied trees.
class_weight : dict, "balanced", "balanced_subsample" or None, default=None
    Make some classes count for more than others. A dict maps labels to weights, which are
    multiplied by `sample_weight`. With `bootstrap`, "balanced" gives every class the same
    chance of being sampled, while "balanced_subsample" samples as usual and then reweights each
    bootstrap sample so that its classes are even. Without `bootstrap`, both weight each class
    in inverse proportion to its number of rows (not counting rows of weight 0).
    {class_weight_of_outputs}
{forest}
""",
    "forest_regressor": """
{target_criteria}
max_features : int, float, {"sqrt", "log2"} or None, default=1.0
    {sampled_features}
    Lower it for faster fits and more varied trees.
keep_targets : bool, default=False
    Whether to store the training targets in each leaf, which `predict_quantiles` needs. For
    each tree this takes 4 bytes a training row (12 with sample weights) and 8 bytes a node.
{forest}
""",
    "forest_classifier_attributes": """
{classes}
{trees}
oob_decision_function_ : ndarray of shape (n_samples, n_classes)
    The out-of-bag class probabilities of each training row, if `oob_score` is set. With several
    outputs, there is a last axis for them.
{oob_importances}
{attributes}
""",
    "forest_regressor_attributes": """
{trees}
oob_prediction_ : ndarray of shape (n_samples,)
    The out-of-bag prediction for each training row, if `oob_score` is set. With several
    outputs, there is a last axis for them.
{oob_importances}
{attributes}
""",
    "oob_importances": """
oob_importances_ : ndarray of shape (n_features,)
    The permutation importance of each feature, if `oob_importances` is set: how much a tree's
    error on its out-of-bag rows increases when that feature is shuffled, averaged over the
    trees. The error is the misclassification rate or, for regression, the one that `criterion`
    names. Like `oob_score_`, it is not weighted.
oob_importances_std_ : ndarray of shape (n_features,)
    The standard deviation of that increase across the trees.
""",
    "trees": """
estimators_ : list
    The trees, each an ordinary fitted estimator. You may remove trees, or add trees from
    another forest that has the same columns, categories, classes and `missing`.
oob_score_ : float
    The out-of-bag score, if `oob_score` is set. It is not weighted: each row counts once,
    whatever `sample_weight` and `class_weight` are. Rows whose `sample_weight` is 0, and rows
    that are in every bootstrap sample, are left out.
""",
    "max_features": """
max_features : int, float, {"sqrt", "log2"} or None, default=None
    {sampled_features}
    If all the sampled features are constant in the node, more are sampled until one is not.
""",
    "classes": """
classes_ : ndarray of shape (n_classes,)
    The class labels, sorted. With several outputs, a list with one array for each.
n_classes_ : int
    The number of classes. With several outputs, an array with one number for each.
""",
    "tree": """
tree_ : Tree
    The structure of the fitted tree, as arrays with one element for each node.
pruning_table_ : PruningTable
    The subtrees that cost-complexity pruning compared, and the one that it chose. It exists
    only if ``CostComplexity`` pruned the tree.
max_features_ : int
    The number of features that `max_features` works out to.
""",
    "attributes": """
feature_importances_ : ndarray of shape (n_features,)
    How much the model relies on each feature, measured on the training rows. Higher is more
    important.
categories_ : list
    For each feature, the list of its categories, or None if it is not categorical.
device_ : str
    Where the fit ran: "cpu", "cuda:N", or "dask" for a cluster.
n_features_in_ : int
    The number of columns in the training data.
feature_names_in_ : ndarray of shape (n_features,)
    The names of those columns. It exists only if X was a data frame whose column names are all
    strings.
n_outputs_ : int
    The number of columns in y. Only CART trees and their forests support more than one.
""",
    "class_criteria": """
criterion : {"gini", "entropy", "log_loss"}, default="gini"
    The measure of impurity that splits try to reduce: the Gini index or the entropy. "log_loss"
    is another name for "entropy".
""",
    "class_weight_of_outputs": """
If y has several outputs, pass a list with one dict for each. A row's weights for all the
outputs are multiplied together.
""",
    "n_estimators": """
n_estimators : int, default=100
    The number of trees. More trees give steadier predictions, but take more time and memory.
""",
    "sampled_features": """
How many features are sampled at each node as candidates for its split: a number (an int), a
fraction (a float), the square root or base-2 logarithm of the number of features, or None for
all of them.
""",
    "fractional": """
How a split treats a row whose value is missing. "fractional" sends it down every branch with a
share of its weight.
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
