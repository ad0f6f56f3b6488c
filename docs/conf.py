"""Build the site with: sphinx-build docs build/site."""

import re
import sys
from pathlib import Path

from histree import __version__

sys.path.append(str(Path(__file__).parent))  # for pages.py

project, release = "histree", __version__
extensions = ["myst_nb", "pages", "sphinx_copybutton"]
extensions += ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
html_theme, html_title, html_show_copyright = "furo", f"histree {release}", False
html_static_path, html_css_files = ["theme"], ["manual.css"]
templates_path, exclude_patterns = ["theme"], ["theme"]
myst_heading_anchors = 3
myst_enable_extensions = ["dollarmath"]
nb_custom_formats = {".md": "pages.read_notebook"}
nb_execution_in_temp = nb_execution_show_tb = True
nb_execution_timeout = 600  # a block may have to compile its kernels
nb_render_text_lexer = "none"
nb_output_stderr = "remove"  # other packages' warnings, with the builder's paths in them
default_role = "literal"
autodoc_typehints = "none"  # the docstrings give the types
autodoc_member_order = "groupwise"
napoleon_custom_sections, napoleon_use_rtype = [("Attributes", "params_style")], False
strip_signature_backslash = True  # or a name such as tree_ would lose its underscore
smartquotes = False  # quotes in docstrings are Python's

PARTS = {
    "tutorials": "Tutorials",
    "guide": "User guide",
    "reference": "Reference",
    "internals": "Internals",
}


def add_menu(app, name, source):
    """Make the README's list of pages the menu, so that no page is left out of either."""
    if name == "index":
        contents = source[0].partition("\n## The manual\n")[2]
        for folder, caption in PARTS.items():
            pages = "\n".join(re.findall(rf"\]\(({folder}/.*?)\)", contents))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {caption}\n{pages}\n```\n"
        source[0] += "\n```{toctree}\n:hidden:\n:caption: Project\ncontributing\n```\n"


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
    app.connect("source-read", add_menu)  # after pages.py has read the README
    app.connect("autodoc-skip-member", is_skipped)
    app.connect("autodoc-process-docstring", allow_plurals)
