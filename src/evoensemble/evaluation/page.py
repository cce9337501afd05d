"""A scorecard and an explanation as one page, which needs no network and runs no script."""

from collections.abc import Iterable, Sequence
from html import escape

from evoensemble.evaluation.charts import Chart
from evoensemble.evaluation.sections import Section, printable
from evoensemble.utils.files import PathLike, write_text

STYLE = """
body {font: 15px/1.5 system-ui, sans-serif; color: #1f2937; background: white; max-width: 70rem; margin: auto;
  padding: 1em 1.5em; overflow-wrap: break-word}
h2 {font-size: 1.25em; margin: 1.6em 0 .4em; border-bottom: 1px solid #d1d5db}
p {color: #4b5563; max-width: 52rem}
.wide {overflow-x: auto}
table {border-collapse: collapse}
th, td {padding: .2em .8em; border-bottom: 1px solid #e5e7eb; text-align: left}
th {border-bottom: 2px solid #6b7280; vertical-align: bottom}
.number {text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap}
.charts {display: flex; flex-wrap: wrap; gap: 1em; margin: 1em 0}
figure {margin: 0; max-width: 100%}
figcaption, figure p {font-size: .9em; margin: 0; width: 0; min-width: 100%}
svg {max-width: 100%; height: auto}
"""


def write(path: PathLike, target: str, parts: Iterable[str]) -> None:
    """A page about the model of `target`, from the HTML of its sections."""
    title = f"A model of {_text(target)}"
    write_text(
        path,
        '<!doctype html>\n<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        f"<title>{title}</title><style>{STYLE}</style>\n<body><h1>{title}</h1>\n"
        + "\n".join(parts)
        + "</body></html>\n",
    )


def _text(text: str) -> str:
    return escape(printable(text))


def section(part: Section, charts: Sequence[Chart] = ()) -> str:
    """As HTML, with any charts above its table."""
    rows = []
    for number, row in enumerate(part.table):
        tag = "td" if number else "th"
        kinds = ["text"] * part.labels + ["number"] * len(row)
        cells = (f'<{tag} class="{kind}">{_text(cell)}</{tag}>' for cell, kind in zip(row, kinds, strict=False))
        rows.append(f"<tr>{''.join(cells)}</tr>")
    table = f'<div class="wide"><table>{"".join(rows)}</table></div>' if rows else ""
    remarks = "".join(f"<p>{_text(remark)}</p>" for remark in part.remarks)
    pictures = _figures(charts) if charts else ""
    return f"<h2>{_text(part.title)}</h2>{pictures}{table}{remarks}"


def _figures(charts: Iterable[Chart]) -> str:
    figures = (
        f"<figure><figcaption><b>{_text(chart.title)}</b></figcaption>{chart.svg()}<p>{chart.caption}</p></figure>"
        for chart in charts
    )
    return f'<div class="charts">{"".join(figures)}</div>'
