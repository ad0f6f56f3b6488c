"""Text, DOT, HTML and plots say what the tree does, in the user's own words."""

import datetime as dt
import io
import itertools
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
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

from engines import require
from histree import (
    C45Classifier,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ID3Classifier,
    export_graphviz,
    export_rules,
    export_text,
    plot_importances,
    plot_tree,
)
from mixed_frames import AWKWARD, MODELS, chain, draw_case

pytestmark = pytest.mark.filterwarnings("error:Glyph")


@pytest.fixture(autouse=True)
def _no_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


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
    assert [rule.removesuffix(" or missing") for rule in rules] == ["x <= S", "S < x <= M", "x > M"]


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
        "x > 1.5 or all missing  [if missing: z <= 4.5]",
    ]
    model.fit(X, [0, 0, 0, 1, 1, 1])
    assert "if x is missing: z; else stop here" in in_notebook(model)


@pytest.mark.parametrize("kind", MODELS)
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
    texts = [artist.get_window_extent() for artist in artists]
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
        "|- c <= 2.45\n| |- weights: [50, 0, 0] class: P\n|- c > 2.45 or missing\n"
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
    with pytest.raises(TypeError, match=r"histree model of one tree, not \S+Tree\.$"):
        export(fit([1, 2], [0, 1]).tree_)
    with pytest.raises(TypeError, match="list of all 1 names"):
        export(fit([1, 2], [0, 1]), feature_names={"feature_0": "age"})
    with pytest.raises(ValueError, match="must have 1 names"):
        export(fit([1, 2], [0, 1]), feature_names=["a", "b"])
