"""Frames as users hold them."""

import datetime as dt
import enum
import io
import uuid
from decimal import Decimal

import numpy as np
import pytest

from cases import assert_same_tree
from histree import C45Classifier, DecisionTreeClassifier, ID3Classifier
from histree.data import encoding

pd, pl, pa = map(pytest.importorskip, ["pandas", "polars", "pyarrow"])
pytestmark = pytest.mark.filterwarnings("error::UserWarning")
each_kind = pytest.mark.parametrize("kind", [DecisionTreeClassifier, ID3Classifier, C45Classifier])

N, B = 240, [0, 0, 1, 1]
rng = np.random.default_rng(0)
NUMBERS = rng.integers(0, 5, (7, N))
Y = (NUMBERS.sum(axis=0) + NUMBERS[1] ** 2) // 4 % 3
MAKERS = {
    "count": int,
    "town": ["Oslo", "Bern", "Lima", "Kyiv", "Baku"].__getitem__,
    "open": lambda n: bool(n > 1),
    "day": lambda n: dt.date(2024, 1, 1 + n),
    "moment": lambda n: dt.datetime(2024, 1, 1, n, tzinfo=dt.UTC),
    "wait": lambda n: dt.timedelta(seconds=n),
    "clock": lambda n: dt.time(n, 30),
}
COLUMNS = {
    name: [None if rng.random() < 0.1 else make(int(n)) for n in numbers]
    for (name, make), numbers in zip(MAKERS.items(), NUMBERS, strict=True)
}
PLAIN = pd.DataFrame(COLUMNS)
TOWN_VIEWS = pa.array(COLUMNS["town"], pa.string_view())
TOWN_CODES = pa.array(COLUMNS["town"]).dictionary_encode()
TOWN_CODES = pa.DictionaryArray.from_arrays(
    TOWN_CODES.indices, pa.array(TOWN_CODES.dictionary.to_pylist(), pa.string_view())
)
FORMS = {
    "objects": lambda: pd.DataFrame(COLUMNS, dtype=object),
    "nullable": PLAIN.convert_dtypes,
    "arrow dtypes": lambda: pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
    "category": lambda: PLAIN.astype({"town": "category"}),
    "other units": lambda: PLAIN.astype(
        {"moment": "datetime64[ns, Asia/Tokyo]", "wait": "m8[s]", "day": "M8[ms]"}
    ),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "polars category": lambda: pl.DataFrame(COLUMNS).cast(
        {"town": pl.Categorical, "wait": pl.Duration("ns")}
    ),
    "pyarrow": lambda: pa.table(COLUMNS),
    "pyarrow views": lambda: pa.table(COLUMNS | {"town": TOWN_VIEWS}),
    "dictionary of views": lambda: pa.table(COLUMNS | {"town": TOWN_CODES}),
    "arrow dictionary dtype": lambda: PLAIN.assign(town=pd.arrays.ArrowExtensionArray(TOWN_CODES)),
    "128 bits": lambda: pl.DataFrame(COLUMNS).cast({"count": pl.Int128}),
    "pyarrow chunks": lambda: pa.concat_tables(
        part.set_column(1, "town", part["town"].dictionary_encode())
        for part in (pa.table(COLUMNS)[:100], pa.table(COLUMNS)[100:])
    ),
}


@each_kind
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_plain_frames_tree(kind, form):
    expected, X = kind().fit(PLAIN, Y), FORMS[form]()
    assert set(expected.tree_.feature) == {-2, *range(7)}
    model = kind().fit(X, Y)
    assert_same_tree(model.tree_, expected.tree_)
    assert model.categories_[1] == ["Baku", "Bern", "Kyiv", "Lima", "Oslo"]
    np.testing.assert_array_equal(expected.predict_proba(X), expected.predict_proba(PLAIN))
    np.testing.assert_array_equal(model.predict_proba(X[:1]), expected.predict_proba(PLAIN[:1]))


@pytest.mark.parametrize("convert", [list, lambda rows: np.array(rows, object)])
def test_lists_and_object_arrays(convert):
    rows = convert([list(row) for row in zip(*COLUMNS.values(), strict=True)])
    assert_same_tree(ID3Classifier().fit(rows, Y).tree_, ID3Classifier().fit(PLAIN, Y).tree_)
    mixed = ID3Classifier().fit([["a", 1.5], ["a", 2.5], ["b", 10]], [0, 1, 1])
    assert mixed.categories_ == [["a", "b"], None]


@each_kind
def test_columns_are_matched_by_name_and_categories_by_value(kind):
    model = kind().fit(PLAIN, Y)
    backwards = pd.CategoricalDtype(["Rome", *model.categories_[1][::-1]], ordered=True)
    other = PLAIN[list(PLAIN)[::-1]].astype({"town": backwards}).assign(note=[[]] * N)
    np.testing.assert_array_equal(model.predict_proba(other), model.predict_proba(PLAIN))
    with pytest.raises(ValueError, match=r"is missing columns .*\['town'\]"):
        model.predict(PLAIN.drop(columns="town"))


@each_kind
@pytest.mark.parametrize("gap", [None, np.nan, pd.NA])
def test_an_unseen_category_is_missing(kind, gap):
    model = kind().fit(PLAIN, Y)
    with pytest.warns(UserWarning, match="Column 'town' has only unknown categories"):
        unseen = model.predict_proba(PLAIN.assign(town="Rome"))
    missing = model.predict_proba(PLAIN.assign(town=gap))
    model.predict(PLAIN[:10].assign(town="Rome"))  # too few rows for a warning
    model.predict(PLAIN.replace({"town": {"Oslo": "Rome"}}))
    np.testing.assert_array_equal(unseen, missing)
    assert not np.array_equal(unseen, model.predict_proba(PLAIN))


@pytest.mark.parametrize(
    "forms",
    [
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 2)], pd.to_datetime(["2024-01-01", "2024-01-02"])),
        ([Decimal("0.10"), Decimal("2.0")], [0.1, 2.0]),
        ([Decimal("0.10"), Decimal("2.0")], [Decimal("0.1"), Decimal(2)]),
        (np.float32([0.1, 0.7]), [0.1, 0.7]),
    ],
)
def test_categories_are_matched_across_related_types(forms):
    for fitted, given in forms, forms[::-1]:
        model = ID3Classifier(categorical_features=["x"]).fit(pd.DataFrame({"x": fitted}), [0, 1])
        assert model.predict(pd.DataFrame({"x": given})).tolist() == [0, 1]


@pytest.mark.parametrize(
    "make",
    [
        lambda ns: pd.DataFrame({"t": pd.to_datetime(ns, utc=True)}),
        lambda ns: pd.DataFrame({"t": pd.to_datetime(ns)}, dtype=object),
        lambda ns: pd.DataFrame({"t": pd.to_timedelta(ns)}),
        lambda ns: pl.DataFrame({"t": ns}).cast(pl.Time),
        lambda ns: pa.table({"t": pa.array(ns, pa.time64("ns"))}),
    ],
)
def test_times_that_merge_are_pointed_out(make):
    with pytest.warns(UserWarning, match="Column 't' has different times that count as equal"):
        DecisionTreeClassifier().fit(make([1, 1, 2, 2]), B)
    assert DecisionTreeClassifier().fit(make([1, 1, 1002, 1002]), B).get_n_leaves() == 2


@pytest.mark.parametrize(
    "values",
    [
        pd.period_range("2024", periods=2),
        pd.interval_range(0, 2),
        [uuid.UUID(int=i) for i in B[1:3]],
    ],
)
def test_other_objects_are_categories_on_request(values):
    X = pd.DataFrame({"x": values})
    with pytest.raises(TypeError, match=r"Column 'x' .* categorical_features"):
        ID3Classifier().fit(X, [0, 1])
    assert ID3Classifier(categorical_features=["x"]).fit(X, [0, 1]).score(X, [0, 1]) == 1


@pytest.mark.parametrize("n_categories", [300, 70_000])
def test_many_categories_are_never_merged(n_categories):
    categories = np.repeat(np.arange(n_categories), 2)
    X = pd.DataFrame({"id": [f"category {i}" for i in categories]})
    for model in DecisionTreeClassifier(pool_rare_levels=False), ID3Classifier():
        assert model.fit(X, categories % 3).score(X, categories % 3) == 1


def test_too_many_categories_are_refused(monkeypatch):
    monkeypatch.setattr(encoding, "MAX_CATEGORIES", 4)
    with pytest.raises(ValueError, match="'town' has 5 categories; the limit is 4"):
        ID3Classifier().fit(PLAIN, Y)


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"size": pd.Categorical(list("SML"), list("SML"), ordered=True)}),
        pl.DataFrame({"size": pl.Series(list("SML"), dtype=pl.Enum(list("SML")))}),
        pa.table({"size": pa.DictionaryArray.from_arrays([0, 1, 2], list("SML"), ordered=True)}),
    ],
)
def test_an_ordered_category_is_cut_in_its_order(X):
    model = DecisionTreeClassifier().fit(X, [0, 1, 0])
    assert model.categories_ == [list("SML")]
    assert model.tree_.threshold[model.tree_.feature == 0].tolist() == [0.5, 1.5]
    assert ID3Classifier().fit(X, [0, 1, 0]).get_depth() == 1


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_odd_categories_and_a_null_are_four_things(make):
    X = make({"text": ["", "a,b", "None", None]})
    assert DecisionTreeClassifier().fit(X, range(4)).predict(X).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("values", [["1,5", "12 ", "n/a", "7"], [1.5, 12, "n/a", 7]])
def test_numbers_read_as_text_are_pointed_out(values):
    X = pd.DataFrame({"price": values})
    with pytest.warns(UserWarning, match="Column 'price' holds text that looks like numbers"):
        DecisionTreeClassifier().fit(X, B)
    assert DecisionTreeClassifier(categorical_features=["price"]).fit(X, B).score(X, B) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"count": "three"}, "'count' had the type 'number' in fit"),
        ({"town": 3}, "'town' had categories such as"),
        ({"day": 3}, "'day' had the type 'date' in fit"),
        ({"day": "2024-01-01"}, "'day' had the type 'date' in fit"),
        (
            {"count": pd.Timedelta(1)},
            "'count' had the type 'number' in fit, .* the type 'duration'",
        ),
        ({"moment": pd.Timestamp(0)}, "'moment' had the time zone UTC"),
    ],
)
def test_a_change_of_type_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier().fit(PLAIN, Y).predict(PLAIN.assign(**change))


def test_a_column_that_was_empty_may_hold_anything():
    X = pl.read_csv(io.StringIO("a,b\n0,\n1,\n2,\n3,\n"))
    model = DecisionTreeClassifier().fit(X, B)
    assert model.predict(X.with_columns(b=pl.lit("text"))).tolist() == B


@pytest.mark.parametrize("chosen", [["zip"], [1], [False, True], np.array([1])], ids=str)
def test_numbers_can_be_categories(chosen):
    X = pd.DataFrame({"x": 0.5, "zip": [30, 10, 20, 40]})
    model = DecisionTreeClassifier(categorical_features=chosen).fit(X, [0, 0, 1, 1])
    assert (model.categories_, model.get_depth()) == ([None, [10, 20, 30, 40]], 1)
    assert model.predict(X.astype(float)).tolist() == B


@pytest.mark.parametrize(
    ("chosen", "message"),
    [
        (["city"], "not in X"),
        ([9], "indices below 7"),
        ("auto", "must be"),
        (None, "'town' holds text"),
    ],
)
def test_bad_categorical_features_are_named(chosen, message):
    with pytest.raises(ValueError, match=message):
        DecisionTreeClassifier(categorical_features=chosen).fit(PLAIN, Y)


Colour = enum.Enum("Colour", "RED GREEN")


def test_members_of_an_enum_are_categories():
    model = ID3Classifier().fit(pd.DataFrame({"x": [*Colour, None]}), [0, 1, 1])
    assert model.categories_ == [["Colour.GREEN", "Colour.RED"]]


@pytest.mark.parametrize("labels", [["1", "2"], [(1, "a"), (2, "b")], list(Colour)])
def test_class_weights_are_looked_up_by_label(labels):
    X, y = np.zeros((4, 1)), pd.Series([labels[i] for i in B], dtype=object)
    model = ID3Classifier(class_weight={labels[1]: 3}).fit(X, y)
    assert model.predict_proba(X)[0, list(model.classes_).index(labels[1])] == 0.75
    with pytest.raises(ValueError, match=r"class_weight has the keys \[2\]"):
        model.set_params(class_weight={labels[0]: 1, 2: 3}).fit(X, y)


@pytest.mark.parametrize(
    "labels", [[(1, "a"), (2, "b")], list(Colour), [1, "one"], [dt.date.min, dt.date.max]]
)
def test_any_hashable_labels(labels):
    y = pd.Series([labels[i] for i in B], dtype=object)
    model = ID3Classifier().fit([[0], [1], [2], [3]], y)
    assert model.predict([[0], [3]]).tolist() == labels
    assert model.score([[0], [1], [2], [3]], y) == 1


@each_kind
@pytest.mark.parametrize("order", [["no", "yes"], ["yes", "no"]])
def test_the_declared_order_of_classes_breaks_ties(kind, order):
    y = pd.Series(["no", "yes"], dtype=pd.CategoricalDtype(order))
    for labels in y, y.array, pl.Series(list(y), dtype=pl.Enum(order)):
        model = kind().fit([[0], [0]], labels)
        assert (model.classes_.tolist(), model.predict([[0]])[0]) == (["no", "yes"], order[0])


@pytest.mark.parametrize("form", [*FORMS, "rows"])
def test_a_few_rows_are_read_as_many_are(form, monkeypatch):
    X = FORMS[form]() if form in FORMS else list(zip(*COLUMNS.values(), strict=True))
    model = DecisionTreeClassifier().fit(X, Y)
    few = model.apply(X)
    monkeypatch.setattr("histree.data.features._FEW_ROWS", 0)
    np.testing.assert_array_equal(few, model.apply(X))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pa.table])
def test_runs_of_numbers_between_other_columns(make, monkeypatch):
    rng, kinds = np.random.default_rng(0), ["f4", "u8", "O", "O", "i1", "?", "f8", "O", "i8", "f4"]
    codes = rng.integers(0, 3, (len(kinds), N))
    columns = {
        f"x{i}": np.array([*"abc"])[own].tolist() if kind == "O" else (own * 1.1).astype(kind)
        for i, (kind, own) in enumerate(zip(kinds, codes, strict=True))
    }
    y = codes.sum(axis=0)
    model = DecisionTreeClassifier().fit(make(columns), y)
    assert set(model.tree_.feature) == {-2, *range(len(kinds))}
    backwards = make(dict(reversed(columns.items())))
    few = model.apply(backwards)
    monkeypatch.setattr("histree.data.features._FEW_ROWS", 0)
    np.testing.assert_array_equal(few, model.apply(backwards))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_threads_read_the_text_of_a_large_frame_as_one_does(library):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 30, (3, 25_000))
    X = library({f"c{j}": [f"v{c}" if c else None for c in own] for j, own in enumerate(codes)})
    y = codes.sum(axis=0) % 3
    alone, shared = (DecisionTreeClassifier(max_depth=5, n_jobs=n).fit(X, y) for n in (1, 3))
    assert_same_tree(shared.tree_, alone.tree_)
    assert shared.categories_ == alone.categories_
    np.testing.assert_array_equal(shared.apply(X), alone.apply(X))
