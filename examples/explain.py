"""Read a tree, ask it for its reasons, and run it in a database."""

import sqlite3
from contextlib import closing

from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

import histree

wine = load_wine(as_frame=True)
X, X_test, y, y_test = train_test_split(wine.data, wine.target_names[wine.target], random_state=0)
model = histree.DecisionTreeClassifier(max_depth=3).fit(X, y)

print(histree.export_text(model))
print(histree.export_rules(model, as_text=True))
print(model.explain(X_test).text(0))

with closing(sqlite3.connect(":memory:")) as database:
    X_test.to_sql("wines", database)
    rows = database.execute(f"SELECT {histree.export_sql(model, dialect='sqlite')} FROM wines")
    predictions = [label for (label,) in rows]
print(f"\nIn SQLite: test accuracy {(predictions == y_test).mean():.2f}")
