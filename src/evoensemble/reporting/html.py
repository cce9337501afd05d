"""The one HTML writer. Pages need no network and run no script, and whatever a user has named stays text in them."""

from base64 import b64encode
from collections.abc import Iterable
from html import escape
from pathlib import Path

from evoensemble.reporting.text import printable
from evoensemble.utils.files import PathLike, write_text

STYLE = """
.evo {font: 14px/1.5 system-ui, sans-serif; color: #1f2937; max-width: 70rem; overflow-wrap: break-word}
body.evo {background: white; margin: auto; padding: 1em 1.5em}
.evo h1 {font-size: 1.6em; font-weight: 700; margin: .2em 0 .4em}
.evo h2 {font-size: 1.3em; font-weight: 700; margin: 1.4em 0 .3em; border-bottom: 1px solid #d1d5db}
.evo h3 {font-size: 1.05em; font-weight: 600; margin: 1.2em 0 .3em}
.evo p, .evo ul {margin: .4em 0; max-width: 52rem}
.evo ul {list-style: disc; padding-left: 1.4em}
.evo li {margin: .1em 0; padding: 0}
.evo .caption {color: #4b5563; font-size: .92em}
.evo .partial {background: #fef3c7; padding: .4em .8em; font-weight: 600}
.evo .wide {overflow-x: auto}
.evo table {border-collapse: collapse; margin: .5em 0; width: auto; font-size: .95em}
.evo th, .evo td {padding: .2em .7em !important; border-bottom: 1px solid #e5e7eb; text-align: left}
.evo th {border-bottom: 2px solid #6b7280; font-weight: 600; vertical-align: bottom}
.evo .mark {display: inline-block; width: 0; padding-left: .1em}
.evo td[style*=right] {font-variant-numeric: tabular-nums; white-space: nowrap}
.evo .charts {display: flex; flex-wrap: wrap; gap: 1em; margin: 1em 0}
.evo figure {margin: 0; max-width: 100%}
.evo figcaption, .evo figure p {font-size: .92em; margin: 0; width: 0; min-width: 100%}
.evo svg, .evo img {max-width: 100%; height: auto}
"""
# Snakemake gives its report's front text a narrow column, beside the graph of rules. Tables need the whole width.
REPORT_STYLE = """
.prose:has(.evo) {max-width: none !important}
div.flex:has(> div > .prose .evo) {flex-direction: column; align-self: flex-start; padding: 1em 2em}
"""
SAFE_IN_A_LABEL = str.maketrans("{}<>", "()\u2039\u203a")
"""Snakemake takes braces in a label for a wildcard, and writes the label into a script without escaping it."""


def text(plain: str) -> str:
    """Plain text as HTML."""
    return escape(printable(plain))


def element(tag: str, plain: str, css_class: str = "") -> str:
    """An element around plain text. Without any text there is no element."""
    attributes = f' class="{css_class}"' if css_class else ""
    return f"<{tag}{attributes}>{text(plain)}</{tag}>" if plain else ""


def bullets(sentences: Iterable[str]) -> str:
    """A list of plain sentences, or nothing if there are none."""
    items = "".join(element("li", sentence) for sentence in sentences)
    return f"<ul>{items}</ul>" if items else ""


def write_report_caption(folder: Path, *, name: str, title: str, caption: str) -> None:
    """What Snakemake's report shows beside the file `name` in `folder`, and the title that it lists the file under."""
    write_text(folder / "captions" / f"{name}.txt", f"<p><b>{text(title)}.</b> {text(caption)}</p>")
    write_text(folder / "captions" / f"{name}.title", printable(title).translate(SAFE_IN_A_LABEL))


def picture(png: bytes, description: str) -> str:
    """An image that is part of the page."""
    return f'<img src="data:image/png;base64,{b64encode(png).decode()}" alt="{text(description)}">'


def figure(title: str, svg: str, caption: str) -> str:
    """A drawing between its title and its caption, which are plain text."""
    return f"<figure><figcaption>{element('b', title)}</figcaption>{svg}{element('p', caption, 'caption')}</figure>"


def figure_row(figures: Iterable[str]) -> str:
    """Figures side by side, as far as the window is wide."""
    return f'<div class="charts">{"".join(figures)}</div>'


def page(title: str, body: str) -> str:
    """A whole document around `body`, which is HTML already."""
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f'{element("title", title)}<style>{STYLE}</style>\n<body class="evo">{body}</body></html>\n'
    )


def write_page(path: PathLike, title: str, sections: Iterable[str]) -> None:
    """Write a document with `title` as its heading. The `sections` are HTML already."""
    write_text(path, page(title, "\n".join([element("h1", title), *sections])))


def report_front(body: str) -> str:
    """`body` as the front text of Snakemake's report, which brings its own document."""
    return f'<style>{STYLE}{REPORT_STYLE}</style><div class="evo">{body}</div>\n'
