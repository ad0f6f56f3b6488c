"""Fit one tree from Parquet files, on a cluster of two processes. It needs the extra `dask`."""

from tempfile import TemporaryDirectory

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client
from sklearn.datasets import make_classification

from histree import DecisionTreeClassifier

if __name__ == "__main__":  # each worker process imports this file
    X, y = make_classification(200_000, random_state=0)
    table = pd.DataFrame(X).add_prefix("x").assign(label=y)
    with (
        TemporaryDirectory() as folder,
        Client(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0"),
    ):
        for i in range(4):
            table[i::4].to_parquet(f"{folder}/{i}.parquet")
        train, test = dd.read_parquet(folder).random_split([0.8, 0.2], random_state=0)
        model = DecisionTreeClassifier(max_depth=4).fit(train.drop(columns="label"), train["label"])
        accuracy = model.score(test.drop(columns="label"), test["label"])
    print(f"{model.get_n_leaves()} leaves, accuracy {accuracy:.3f}")
