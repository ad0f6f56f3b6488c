"""Build the site with: sphinx-build -W docs build/site."""

import re
from pathlib import Path

from histree import __version__

project, release = "histree", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title, html_show_copyright = "furo", f"histree {release}", False
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints = "none"  # the docstrings give the types
autodoc_member_order = "groupwise"
napoleon_custom_sections, napoleon_use_rtype = [("Attributes", "params_style")], False
strip_signature_backslash = True  # or a name such as tree_ would lose its underscore
smartquotes = False  # quotes in docstrings are Python's


def use_readme(app, name, source):
    """Make the README the front page. Its table of pages becomes the menu, so none is left out."""
    if name == "index":
        path = Path(__file__).parents[1] / "README.md"
        app.env.note_dependency(path)
        text = path.read_text("utf-8")
        pages = "\n".join(re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", text, re.MULTILINE))
        text = re.sub(r"\]\((?!#|https?:)", "](../", text).replace("](../docs/", "](")
        source[0] = f"{text}\n```{{toctree}}\n:hidden:\n{pages}\n```\n"


def is_skipped(app, what, name, member, skip, options):
    """Leave out the methods that scikit-learn adds for routing metadata.

    A forest's `estimator` is described with `estimator_`, or types of that name would link to it.
    """
    return True if name.endswith(("_request", "_routing")) or name == "estimator" else None


def allow_plurals(app, what, name, member, options, lines):
    """Let an s follow a name in backticks, which reStructuredText does not."""
    lines[:] = [re.sub(r"(\w`)s\b", r"\1\\ s", line) for line in lines]


def setup(app):
    """Connect the hooks."""
    app.connect("source-read", use_readme)
    app.connect("autodoc-skip-member", is_skipped)
    app.connect("autodoc-process-docstring", allow_plurals)
