"""Models that the first release pickled, beside those of `examples`.

``python -m saved.first_release``, in tests/support/, wrote the folder of that name under commit
9b0f241. That release could not open the pickles of splits on more than 255 categories.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import histree

FOLDER = Path(__file__).with_suffix("")
_I = np.arange(60)
WIDE = pd.DataFrame(
    {
        "shop": pd.Categorical(np.where(_I % 13, _I % 5 * 70, np.nan), categories=range(300)),
        "size": _I * 7 % 11,
    }
)
YEARS = pd.DataFrame({2023: _I % 5, 2024: _I * 7 % 11})
BANDS = pd.DataFrame({"band": pd.cut(_I % 5 * 10 + 5, [0, 10, 20, 30, 40])})
Y = _I % 5 + (_I * 7 % 11 > 7)

# Each model, the rows that it was fitted to, and the rows whose predictions were stored.
CASES = {
    "wide_c45": (histree.C45Classifier(), WIDE, WIDE),
    "wide_id3": (histree.ID3Classifier(missing="learn"), WIDE, WIDE),
    "wide_id3_regressor": (histree.ID3Regressor(), WIDE, WIDE),
    "years": (histree.DecisionTreeClassifier(), YEARS, YEARS[[2024, 2023]]),
    "bands": (histree.DecisionTreeClassifier(), BANDS, BANDS),
}

if __name__ == "__main__":
    FOLDER.mkdir()
    for name, (model, X, X_new) in CASES.items():
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(model.fit(X, Y), 5))
        (FOLDER / f"{name}.json").write_text(json.dumps(model.predict(X_new).tolist()) + "\n")
        if not name.startswith("wide"):
            model.save(FOLDER / f"{name}.histree")
