"""Let MyST-NB run the pages, and keep their output readable in the repository.

A page is plain Markdown. Each Python block may be followed by a copy of its output: a text block,
a picture, or both. The site shows the real output, and the build warns if copied text differs from
it. Pictures vary with the fonts, so they are not compared.
"""

import base64
import re
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from sphinx.util import logging

# tests/gpu/test_manual.py runs the blocks that need a GPU, on the emulator.
BLOCK = re.compile(
    r"(?<!<!-- needs a GPU -->\n)^```python\n(?P<code>(?s:.*?))^```\n"
    r"(?:\n```text\n(?P<text>(?s:.*?))^```\n)?"
    r"(?P<picture>\n!\[(?P<alt>.*)\]\((?P<path>.*)\)\n)?",
    re.MULTILINE,
)
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
TOP_LEVEL_PAGES = {"index": "README.md", "contributing": "CONTRIBUTING.md"}


def path_of(app, name):
    """Return the file that holds a page. For some, docs/ has only a stub."""
    if name in TOP_LEVEL_PAGES:
        return app.srcdir.parent / TOP_LEVEL_PAGES[name]
    return Path(app.env.doc2path(name))


def read_top_level_page(app, name, source):
    """Show a page from the top of the repository in place of its stub, with its links adjusted."""
    if name in TOP_LEVEL_PAGES:
        path = path_of(app, name)
        app.env.note_dependency(path)
        text = path.read_text("utf-8")
        source[0] = re.sub(r"\]\((?!#|https?:)", "](../", text).replace("](../docs/", "](")
    source[0] = re.sub(r"\]\((\.\./)+CONTRIBUTING.md\)", "](/contributing.md)", source[0])


def read_notebook(page):
    """Return a page as a notebook, without the copies of its output."""
    cells, start = [], 0
    for block in BLOCK.finditer(page):
        cells.append(new_markdown_cell(page[start : block.start()]))
        options = {"mystnb": {"image": {"alt": block["alt"] or ""}}}
        cells.append(new_code_cell(block["code"].rstrip(), metadata=options))
        start = block.end()
    cells.append(new_markdown_cell(page[start:]))
    return new_notebook(cells=cells, metadata={"kernelspec": KERNEL})


def check_copies(app, doctree):
    """Compare a page's copies with the output that it has just given, or update them."""
    name = app.env.docname
    path = path_of(app, name)
    if path.suffix != ".md" or app.config.nb_execution_mode == "off":
        return
    notebook = nbformat.read(Path(app.env.mystnb_config.output_folder, f"{name}.ipynb"), 4)
    cells = (cell for cell in notebook.cells if cell.cell_type == "code")

    def with_output(block):
        outputs = next(cells).outputs
        printed = "".join(output.text for output in outputs if output.get("name") == "stdout")
        text = "".join(f"{line.rstrip()}\n" for line in printed.rstrip().splitlines())
        pictures = [out.data["image/png"] for out in outputs if "image/png" in out.get("data", ())]
        if len(pictures) != bool(block["picture"]):
            warn(name, "a block must draw one picture if a link to one follows it, or else none")
        elif pictures and app.config.update_pages:
            (path.parent / block["path"]).write_bytes(base64.b64decode(pictures[0]))
        if text != (block["text"] or "") and not app.config.update_pages:
            warn(name, f"build with -D update_pages=1, since a block now prints:\n{text}")
        copy = f"\n```text\n{text}```\n" if text else ""
        return f"```python\n{block['code']}```\n{copy}{block['picture'] or ''}"

    updated = BLOCK.sub(with_output, path.read_text("utf-8"))
    if app.config.update_pages:
        path.write_text(updated, "utf-8")


def warn(name, message):
    """Log a warning about a page, which fails a strict build."""
    logging.getLogger(__name__).warning(message, location=name)


def setup(app):
    """Connect to Sphinx."""
    app.add_config_value("update_pages", False, "")
    app.connect("source-read", read_top_level_page, priority=400)
    app.connect("doctree-read", check_copies)
    return {"parallel_read_safe": True}
