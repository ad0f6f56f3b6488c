"""Text, DOT, HTML and plots say what the tree does, in the user's own words."""

import datetime as dt
import io
import itertools
import pickle
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from matplotlib import font_manager
from matplotlib.colors import to_hex
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from drawing import SEEDS, for_random
from engines import require
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    RandomForestClassifier,
    export_graphviz,
    export_rules,
    export_text,
    plot_importances,
    plot_tree,
)
from histree.export.plot.boxes import FULL_STRENGTH, class_colour
from mixed_frames import AWKWARD, MODELS, OBLIQUE, chain, draw_case

pytestmark = [pytest.mark.filterwarnings("error:Glyph"), pytest.mark.usefixtures("_no_screen")]


def rendered(source):
    """Return the lines of text that Graphviz draws."""
    require(shutil.which("dot"), "Graphviz")
    done = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    assert not done.stderr
    texts = ElementTree.fromstring(done.stdout).findall(".//{*}text")
    return "\n".join(text.text.replace("\xa0", " ").strip() for text in texts)


def in_notebook(model):
    """Return the text of a model's HTML, which must be well formed."""
    html = model._repr_mimebundle_()["text/html"].partition("</style>")[2]
    root = ElementTree.fromstring(html.replace(" open>", ">").replace("&emsp;", " "))
    assert {element.tag for element in root.iter()} <= {*TAGS}
    return "\n".join(root.itertext())


def plotted(model):
    artists = plot_tree(model)
    assert not any(artist.get_parse_math() for artist in artists)
    return "\n".join(artist.get_text() for artist in artists)


TAGS = "div", "b", "i", "small", "span", "details", "summary"
VIEWS = {
    "text": export_text,
    "dot": lambda model: rendered(export_graphviz(model)),
    "html": in_notebook,
    "plot": plotted,
}
RULES = {"rules": lambda model: export_rules(model, as_text=True)}
each_view = pytest.mark.parametrize("view", (VIEWS | RULES).values(), ids=list(VIEWS | RULES))


def fit(values, y, kind=DecisionTreeClassifier, **parameters):
    return kind(**parameters).fit(pd.DataFrame({"x": values}), y)


def require_chinese_font():
    require(any("CJK" in path for path in font_manager.findSystemFonts()), "Noto CJK")


def branches(model, **options):
    return re.findall(r"--- (x .*)", export_text(model, **options))


@each_view
def test_names_categories_and_labels_are_shown_as_typed(view):
    require_chinese_font()
    name = '<i>$色$&amp;\\l"'
    model = ID3Classifier().fit(pd.DataFrame({name: AWKWARD}), [f"{v}!" for v in AWKWARD])
    shown = view(model)
    assert name in shown
    for text in AWKWARD:
        assert re.search(re.escape(text) + "(?!!)", shown)
        assert f"{text}!" in shown


@each_view
def test_small_thresholds_look_different(view):
    shown = view(fit([0.001, 0.002, 0.003], [0, 1, 0]))
    assert "0.0015" in shown
    assert "0.0025" in shown


@each_view
def test_a_tree_that_is_only_a_root(view):
    assert "only" in view(fit([1, 2], ["only", "only"], C45Classifier))
    assert "7.25" in view(fit([1, 1], [7, 7.5], DecisionTreeRegressor))


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.filterwarnings("ignore:.*like an ID")
def test_a_large_tree_is_cut_off_and_says_so(view):
    shown = VIEWS[view](chain()[0])
    assert "Cut off: the whole tree has 3,000 leaves and a depth of 2,999." in shown
    assert len(shown) < 5000
    shown = VIEWS[view](fit([f"id{i}" for i in range(400)], np.arange(400) % 2, ID3Classifier))
    assert re.search(r"3\d\d more branches", shown)


def test_a_very_deep_tree_in_full():
    model, _ = chain()
    assert export_text(model, max_depth=None, spacing=1).count("class: ") == 3000
    assert export_graphviz(model, max_depth=3000).count("->") == 5998


def test_close_thresholds_get_the_digits_that_part_them():
    model = fit([1000.001, 1000.002, 1000.003, 2000], [0, 1, 0, 1])
    assert len({line.split()[2] for line in branches(model)}) == 3
    assert branches(fit([1e300, 2e300], [0, 1]))[0].startswith("x <= 1.5e+300")


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 4)], "x <= 2024-01-02"),
        (pd.to_datetime(["2024-01-01", "2024-01-04"]), "x <= 2024-01-02 12:00"),
        (pd.to_datetime(["2024-01-01 09:00+02:00", "2024-01-01 11:00+02:00"]), "08:00 UTC"),
        (pd.to_timedelta([-3, -1], "h"), "x <= -2:00:00"),
        ([dt.time(8), dt.time(9)], "x <= 08:30"),
        ([False, True], "x = False"),
        ([1.0, np.nan], "x is known"),
        (pd.Categorical(["S", "L"], ["S", "L"], ordered=True), "x <= S"),
    ],
)
def test_thresholds_are_written_as_values_of_the_column(values, expected):
    assert branches(fit(values, [0, 1]))[0].endswith(expected)


def test_an_ordered_category_is_cut_by_its_names():
    sizes = pd.Categorical([*"SML"], [*"SML"], ordered=True)
    rules = [record["rule"] for record in export_rules(fit(sizes, [0, 1, 0]))]
    assert rules == ["x <= S", "S < x <= M", "x > M"]


def test_categories_that_could_be_misread_are_quoted():
    model = fit(["", "None", "a,b", "missing", "two\nlines"], range(5), ID3Classifier)
    assert branches(model) == [
        'x = ""',
        "x = None",
        'x = "a,b"',
        'x = "missing"',
        r"x = two\nlines",
    ]


@pytest.mark.filterwarnings("ignore:.*like an ID")
def test_long_sets_of_categories_are_shortened():
    model = fit([f"v{i:02}" for i in range(40)], np.arange(40) % 2, pool_rare_levels=False)
    assert "x in {v00, v02, v04, v06, v08, v10, v12, v14, … 12 more}" in export_text(model)


def test_the_route_of_missing_values_shows():
    model = fit([1, 2, 3, np.nan], [0, 1, 1, 0])
    assert branches(model) == ["x <= 1.5 or missing", "x > 1.5"]
    assert "every branch" in export_text(fit([1, 2], [0, 1], missing="fractional"))
    X = pd.DataFrame({"x": range(6), "z": range(6, 0, -1)})
    model = DecisionTreeClassifier(missing="surrogate").fit(X, [0, 0, 1, 1, 1, 1])
    assert branches(model) == [
        "x <= 1.5  [if missing: z > 4.5]",
        "x > 1.5  [if missing: z <= 4.5]",
    ]
    assert "x > 1.5 or all missing  [" in export_text(model, show_missing=True)
    model.fit(X.reindex(range(7)).assign(other=0), [0, 0, 1, 1, 1, 1, 1])  # the new row lacks both
    assert "x > 1.5 or all missing  [" in export_text(model)
    model.fit(X, [0, 0, 0, 1, 1, 1])
    assert "if x is missing: z; else stop here" in in_notebook(model)


@each_view
def test_or_missing_shows_only_where_training_met_gaps(view):
    assert "missing" not in view(fit([1, 2, 3], [0, 1, 1]))
    assert "or missing" not in view(fit([1, 2, 3], [0, 1, 1], missing="surrogate"))
    assert "missing" not in view(fit([*"abb"], [0, 1, 1]))
    # The gap goes left at the root, and so never comes to the second split.
    shown = view(fit([1, 1, np.nan, np.nan, 3, 3, 3, 5], [0, 0, 0, 0, 1, 1, 1, 2]))
    assert re.findall(r"\S+ or missing", shown) == ["2 or missing"]


def test_or_missing_shows_everywhere_if_asked_for():
    model = fit([1, 2, 3], [0, 1, 1])
    assert branches(model, show_missing=True) == ["x <= 1.5", "x > 1.5 or missing"]
    assert "> 1.5 or missing" in export_graphviz(model, show_missing=True)
    assert "> 1.5 or missing" in [text.get_text() for text in plot_tree(model, show_missing=True)]
    plain, asked = export_rules(model)[1], export_rules(model, show_missing=True)[1]
    assert (plain["rule"], asked["rule"]) == ("x > 1.5", "x > 1.5 or missing")
    assert plain["conditions"] == asked["conditions"]
    assert plain["conditions"]["x"]["missing"]


TWO_BAD = ["bad"] * 2 + ["good"] * 8
WEIGHTED = {
    "class_weight": lambda: fit([0] * 10, TWO_BAD, class_weight={"bad": 5}),
    # In these two, the weights add up to the number of rows.
    "balanced": lambda: fit([0] * 10, TWO_BAD, class_weight="balanced"),
    "sample_weight": lambda: ID3Classifier().fit([[0]] * 10, TWO_BAD, [3] * 2 + [0.5] * 8),
    "bootstrap": lambda: RandomForestClassifier(1, random_state=0).fit(np.eye(10), TWO_BAD)[0],
    "spread": lambda: fit([0] * 3 + [1] * 6 + [np.nan], TWO_BAD, missing="fractional"),
}


@pytest.mark.parametrize("make", WEIGHTED.values(), ids=list(WEIGHTED))
def test_weighted_shares_are_called_so(make):
    model = pickle.loads(pickle.dumps(make()))
    assert "weighted probability" in export_rules(model, as_text=True)
    assert export_rules(model)[0]["is_weighted"]
    assert "are weighted" in export_text(model, show_weights=True)
    assert "% weighted" in in_notebook(model)
    for shown in plotted(model), export_graphviz(model, proportion=True):
        assert "weighted =" in shown
        assert "value =" not in shown
    assert "are weighted" in export_graphviz(model, label="none")


def test_two_bad_rows_in_ten():
    assert export_rules(WEIGHTED["class_weight"](), as_text=True) == (
        "if true then bad  [10 rows, weighted support 100%, weighted probability 0.556]\n"
    )


@each_view
def test_shares_of_rows_are_not_called_weighted(view):
    assert "weighted" not in view(fit(range(10), TWO_BAD))
    assert "weighted" not in view(fit(range(10), TWO_BAD, C45Classifier))
    assert "weighted" not in view(fit(range(4), [0, 0, 1, 1], class_weight="balanced"))


def test_equal_weights_change_totals_but_not_shares():
    model = DecisionTreeClassifier().fit([[0]] * 10, TWO_BAD, np.full(10, 3.0))
    assert "weighted = [6, 24]" in export_graphviz(model)
    assert "weighted" not in export_graphviz(model, proportion=True)
    assert "weighted" not in export_rules(model, as_text=True)


def test_nearly_all_is_not_shown_as_all():
    model = fit([0] * 10_000, [0] * 9_999 + [1])
    assert "probability 0.9999]" in export_rules(model, as_text=True)
    assert "99.99%" in in_notebook(model)
    assert "[0.9999, 0.0001]" in export_graphviz(model, proportion=True)


@pytest.mark.parametrize(
    ("costs", "leads"),
    [(None, [(0, 2 / 3), (1, 2 / 3)]), ([[0, 1], [4, 0]], [(1, 1 / 4), (1, 11 / 12)])],
)
def test_a_colour_is_as_strong_as_its_class_is_clear(costs, leads):
    X, y = [[0]] * 4 + [[1]] * 4, [0, 0, 0, 1, 0, 1, 1, 1]
    dot = export_graphviz(DecisionTreeClassifier(cost_matrix=costs).fit(X, y), filled=True)
    leaves = re.findall(r'fillcolor="(#\w+)"', dot)[1:3]
    assert leaves == [class_colour(k, FULL_STRENGTH * lead) for k, lead in leads]


def test_a_legend_names_each_colour():
    require_chinese_font()
    labels = sorted([*AWKWARD, "_hidden", "\\G"])
    model = fit(range(len(labels)), labels)
    ax = plot_tree(model, filled=True)[0].axes
    legend = ax.get_legend()
    keys = zip(legend.get_texts(), legend.get_patches(), strict=True)
    colours = {text.get_text(): to_hex(patch.get_facecolor()) for text, patch in keys}
    assert colours == {label: class_colour(k, FULL_STRENGTH) for k, label in enumerate(labels)}
    assert set(colours.values()) <= {to_hex(box.get_facecolor()) for box in ax.patches}
    assert not any(text.get_parse_math() for text in legend.get_texts())
    for filled in False, True:
        caption = rendered(export_graphviz(model, filled=filled, max_depth=0)).partition("Class")[2]
        assert re.search(r"[\s■]+".join(map(re.escape, labels)), caption)
    assert "\n".join(f" {label}\n " for label in labels).strip() in in_notebook(model)
    assert plot_tree(fit([1, 2], [1, 2], DecisionTreeRegressor))[0].axes.get_legend() is None


def test_of_many_classes_a_picture_names_those_that_it_shows():
    y = np.repeat([f"c{k:02}" for k in range(40)], [5, 4, 3] + [1] * 36 + [9])
    artists = plot_tree(fit(y > "c38", y))
    keys = [text.get_text() for text in artists[0].axes.get_legend().get_texts()]
    assert keys == ["c00", "c39", "… 38 more classes"]
    assert "value =\nc39: 9\nc00: 5\nc01: 4\n… 37 more" in artists[1].get_text()


@pytest.mark.parametrize(
    ("values", "in_text", "in_picture"),
    [
        (np.float32([2.4, 2.5]), "2.45", "2.45"),
        ([0.1359, 0.136], "0.13595", "0.13595"),
        (np.float32([0.1359, 0.136]), "0.13595", "0.13595"),
        ([12345.67, 12345.68], "12345.675", "12345.675"),
        (np.float32([100000.1, 100000.5]), "100000.3", "100000.3"),
        ([-0.3, 0.31], "0.005", "0.005"),
        (1_700_000_000 + np.arange(2), "1700000000.5", "1700000000.5"),
        (1_700_000_000_000_002 + np.arange(2), "1700000000000002.5", "1700000000000002.5"),
        ([1, np.pi], "2.07", "2.071"),
        ([1e6, np.pi * 1e6], "2070796.33", "2070796"),
    ],
)
def test_a_threshold_is_exact_or_a_picture_says_that_it_is_not(values, in_text, in_picture):
    model = fit(values, [0, 1])
    assert branches(model)[0] == f"x <= {in_text}"
    source = export_graphviz(model)
    assert f'" <= {in_picture} "' in source
    assert ("are rounded" in source) == ("are rounded" in in_notebook(model))
    assert ("are rounded" in source) == (in_text != in_picture)


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, C45Classifier])
@for_random(25, seed=SEEDS, types=[(np.float64, 6), (np.float32, 4)], decimals=range(7))
def test_shown_thresholds_part_decimal_values_as_the_tree_does(kind, seed, types, decimals):
    rng, (dtype, digits) = np.random.default_rng(seed), types
    start = rng.integers(-(10**digits) + 1, 10**digits - 300)
    values = (start + rng.integers(0, 300, 200)) / 10**decimals
    model = fit(values.astype(dtype), rng.random(200) < 0.5, kind, pruning=None)
    thresholds = model.tree_.threshold[model.tree_.feature >= 0]
    shown = re.findall(r"<= (\S+)", export_text(model, max_depth=None))
    for text, threshold in zip(shown, thresholds, strict=True):
        assert len(text.lstrip("-0.").replace(".", "")) <= digits + 1
        is_here = np.abs(values - threshold) > 0.1 / 10**decimals  # or it went elsewhere above
        np.testing.assert_array_equal(
            (values <= float(text))[is_here], (values <= threshold)[is_here]
        )


def test_float32_noise_is_kept_only_where_it_parts_values():
    X = pd.DataFrame(
        {"c": [0, 0, 0, 1, 1, 1, 1], "x": np.float32([2.3, 2.6, 2.6, *[2.4] * 3, 2.5])}
    )
    model = DecisionTreeRegressor().fit(X, [0, 1, 1, 10, 10, 10, 11])
    assert len(set(model.tree_.threshold[model.tree_.feature == 1])) == 2
    assert branches(model) == ["x <= 2.45", "x > 2.45"] * 2
    values = np.float32(1) + np.float32([-(2.0**-24), 0, 2.0**-23])
    low, high = export_rules(fit(values, [0, 1, 0]))[1]["rule"].split(" < x <= ")
    assert values.tolist()[0] <= float(low) < 1 <= float(high) < values.tolist()[2]


def test_c45s_threshold_is_not_rounded_below_its_training_value():
    model = fit([np.pi] * 3 + [4] * 3, [0] * 3 + [1] * 3, C45Classifier)
    assert branches(model)[0] == "x <= 3.15"


def test_large_figures_in_a_picture_have_few_decimals():
    model = fit([0, 0, 1, 1], [1.23456, 303.01234, 2e5, 213711.634], DecisionTreeRegressor)
    lines = set(plotted(model).splitlines())
    assert {"152.12", "206,856", "squared_error = 22,767", "squared_error = 4.7e+07"} <= lines


@pytest.mark.parametrize("kind", MODELS | OBLIQUE)
def test_every_kind_of_model_renders(kind):
    model, _, _ = draw_case(kind, 0)
    name = model.feature_names_in_[model.tree_.feature[0]]
    options = dict.fromkeys(["filled", "rounded", "rotate", "node_ids", "leaves_parallel"], True)
    assert name in rendered(export_graphviz(model, **options, special_characters=True))
    assert name in in_notebook(model)
    assert name in export_text(model, show_weights=True)


@pytest.mark.parametrize(
    ("kind", "figure_size"), [("cart", None), ("id3", (9, 5)), ("surrogate_regressor", None)]
)
def test_nothing_in_a_plot_overlaps_or_is_cut_off(kind, figure_size):
    require_chinese_font()
    ax = figure_size and plt.subplots(figsize=figure_size)[1]
    artists = plot_tree(draw_case(kind, 1)[0], filled=True, ax=ax)
    ax = artists[0].axes
    boxes = [patch.get_window_extent() for patch in ax.patches]
    texts = [artist.get_window_extent() for artist in [*artists, ax.get_legend()] if artist]
    assert len(boxes) > 10
    for group in boxes, texts:
        assert not any(a.overlaps(b) for a, b in itertools.combinations(group, 2))
    for text in texts:
        around = [ax.figure.bbox, *(box for box in boxes if box.overlaps(text))]
        assert all(box.contains(*text.min) and box.contains(*text.max) for box in around)


@pytest.fixture
def _before_any_font_was_installed(monkeypatch):
    """Leave Matplotlib's list with only its own fonts, and one that has since been removed."""
    fonts = font_manager.fontManager.ttflist
    own = [font for font in fonts if "mpl-data" in font.fname]
    removed = font_manager.FontEntry("removed.ttf", name="A Sans", weight=400)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*own, removed])


def draw_chinese(plot):
    model = ID3Classifier().fit(pd.DataFrame({"色泽": ["青绿", "乌黑"]}), ["是", "否"])
    plot(model)
    plt.savefig(io.BytesIO())


@pytest.mark.usefixtures("_before_any_font_was_installed")
@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("plot", [plot_tree, plot_importances])
def test_a_font_that_was_installed_later_is_found(plot):
    require_chinese_font()
    draw_chinese(plot)
    assert any("CJK" in name for name in font_manager.get_font_names())


@pytest.mark.skipif(matplotlib.__version_info__ < (3, 11), reason="it warns of each box itself")
@pytest.mark.usefixtures("_before_any_font_was_installed")
@pytest.mark.parametrize("plot", [plot_tree, plot_importances])
def test_with_no_such_font_there_is_one_warning(plot, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.warns(UserWarning, match="No installed font .*色.* fonts-noto-cjk") as caught:
        draw_chinese(plot)
    assert len(caught) == 1


def test_plots_share_a_figure_only_if_it_is_blank():
    model, figure = fit([1, 2], [0, 1]), plt.figure()
    assert plot_tree(model, fontsize=7)[0].figure is figure
    assert plot_tree(model)[0].figure is not figure


def test_scikit_learns_arguments(tmp_path):
    X, y = load_iris(return_X_y=True)
    model = DecisionTreeClassifier().fit(X, y)
    names = {"feature_names": [*"abcd"], "class_names": [*"PQR"]}
    assert export_text(model, **names, max_depth=0, spacing=1, show_weights=True).startswith(
        "|- c <= 2.45\n| |- weights: [50, 0, 0] class: P\n|- c > 2.45\n"
        "| |- truncated branch of 8 leaves\n"
    )
    options = names | {"max_depth": 1, "label": "root", "proportion": True, "impurity": False}
    source, file = export_graphviz(model, **options), io.StringIO()
    assert rendered(source).count("samples = ") == 1
    assert r"P\n33.3%\n[1, 0, 0]" in source
    export_graphviz(model, file, **options)
    export_graphviz(model, tmp_path / "tree.dot", **options)
    assert file.getvalue() == (tmp_path / "tree.dot").read_text("utf-8") == source


def test_importances_are_sorted_and_the_least_share_a_bar():
    model = DecisionTreeClassifier().fit(*load_iris(return_X_y=True))
    ax = plot_importances(model, feature_names=["a", "b", "c", "$d$"], max_features=2)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["c", "$d$", "(2 more)"]
    assert not ax.get_yticklabels()[0].get_parse_math()
    a, b, c, d = model.feature_importances_
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([c, d, a + b])


def test_a_notebook_shows_the_tree_once_there_is_one():
    assert "histree-bar" not in DecisionTreeClassifier()._repr_mimebundle_()["text/html"]
    model = fit([1, 2], [0, 1])
    assert "histree-bar" in model._repr_html_()
    with sklearn.config_context(display="text"):
        assert model._repr_mimebundle_() == {"text/plain": repr(model)}


@pytest.mark.parametrize("export", [export_text, export_graphviz, export_rules, plot_tree])
def test_bad_input(export):
    with pytest.raises(NotFittedError):
        export(DecisionTreeClassifier())
    with pytest.raises(TypeError, match="histree model"):
        export(sklearn.tree.DecisionTreeClassifier().fit([[0]], [0]))
    with pytest.raises(TypeError, match="Pass its last step"):
        export(make_pipeline(DecisionTreeClassifier()).fit([[0]], [0]))
    with pytest.raises(TypeError, match=r"single-tree histree model, not \S+Tree\.$"):
        export(fit([1, 2], [0, 1]).tree_)
    with pytest.raises(TypeError, match="list of all 1 names"):
        export(fit([1, 2], [0, 1]), feature_names={"feature_0": "age"})
    with pytest.raises(ValueError, match="must have 1 names"):
        export(fit([1, 2], [0, 1]), feature_names=["a", "b"])
