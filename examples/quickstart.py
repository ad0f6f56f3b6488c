"""Train, score and time a tree on the handwritten digits that come with scikit-learn."""

from time import perf_counter

from sklearn import tree
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import histree

X, X_test, y, y_test = train_test_split(*load_digits(return_X_y=True), random_state=0)
print(f"{len(X):,} rows of {X.shape[1]} features.")

for library in histree, tree:
    model = library.DecisionTreeClassifier(random_state=0).fit(X, y)  # warms up
    start = perf_counter()
    model.fit(X, y)
    milliseconds = 1000 * (perf_counter() - start)
    print(
        f"{library.__name__:12} {milliseconds:5.1f} ms, {model.get_n_leaves()} leaves, "
        f"test accuracy {model.score(X_test, y_test):.3f}"
    )
