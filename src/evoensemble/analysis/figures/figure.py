"""What all figures share: panels, colours, bands, and how they are saved."""

import io
import math
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import matplotlib.figure
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from evoensemble.analysis.study import StudyResults, Variant
from evoensemble.storage.files import write_text
from evoensemble.storage.layout import BASELINE
from evoensemble.storage.spreadsheet import write_csv

PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933", "#44AA99")
"""Okabe and Ito's colours, and four of Paul Tol's, which stay distinct under colour blindness."""
OTHER_COLOURS = ("#000000", "#4477AA", "#EE6677", "#228833", "#CCBB44", "#66CCEE", "#AA3377", "#999999")
"""Tol's bright ones, for what is not a method."""
USUAL_METHODS = ("control", "ensemble", "warmup", "island", "team", "oet1", "oet2", "heterogeneous")
GREY, DASHES, WIDTH, DPI = "#666666", ("-", "--", ":", "-."), 10.0, 100
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.alpha": 0.25,
    "legend.frameon": False,
}
ALWAYS: dict[Any, Any] = {"text.parse_math": False, "svg.hashsalt": "evoensemble"}
"""A dollar sign in a user's name is not mathematics."""


@dataclass
class Figure:
    name: str
    drawing: matplotlib.figure.Figure
    data: pd.DataFrame
    title: str
    caption: str

    def save(self, folder: Path, vector: str) -> None:
        self.drawing.suptitle(self.title)
        self.drawing.savefig(picture := io.BytesIO(), format="png", dpi=DPI, pil_kwargs={"compress_level": 0})
        _captioned(Image.open(picture), self.caption).save(folder / f"{self.name}.png")
        self.drawing.set_layout_engine("none")
        undated = {"CreationDate" if vector == "pdf" else "Date": None}
        self.drawing.savefig(folder / f"{self.name}.{vector}", metadata=undated)
        write_csv(folder / f"{self.name}.csv", self.data)
        write_caption(folder, self.name, self.title, self.caption)


def _captioned(picture: Image.Image, caption: str) -> Image.Image:
    """The report shows a picture alone, so the PNG carries its caption. The vector file, for a paper, does not."""
    font, lines = ImageFont.truetype(findfont("DejaVu Sans"), 12), textwrap.wrap(caption, picture.width // 7)
    page = Image.new("RGB", (picture.width, picture.height + 17 * len(lines) + 16), "white")
    page.paste(picture)
    ImageDraw.Draw(page).multiline_text((12, picture.height + 6), "\n".join(lines), "#444444", font, spacing=5)
    return page.quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)  # a third of the size


def write_caption(folder: Path, name: str, title: str, caption: str) -> None:
    write_text(folder / "captions" / f"{name}.txt", f"<p><b>{escape(title)}.</b> {escape(caption)}</p>")


def panels(
    count: int, columns: int = 3, height: float = 3.0, **shared: Any
) -> tuple[matplotlib.figure.Figure, list[Axes]]:
    columns = min(count, columns)
    rows = math.ceil(count / columns)
    size = WIDTH if columns > 1 else 0.75 * WIDTH, rows * height + 0.8
    drawing = matplotlib.figure.Figure(size, layout="constrained")
    axes = list(drawing.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return drawing, axes[:count]


def legend(drawing: matplotlib.figure.Figure) -> None:
    entries = {
        label: handle for axes in drawing.axes for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    columns = min(len(entries), 5 if max(map(len, entries)) < 20 else 3)
    drawing.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def look(study: StudyResults, variant: Variant) -> dict[str, Any]:
    """A method keeps its colour in every figure, and the usual ones in every study. Configs differ by their dashes."""
    if variant.method == BASELINE:
        return {"color": GREY, "linestyle": "-"}
    pools = list(dict.fromkeys(zip(study.frame("trials")["config"], study.frame("trials")["method"], strict=True)))
    methods = list(dict.fromkeys(method for _, method in pools if method != BASELINE))
    usual = dict(zip(USUAL_METHODS, PALETTE, strict=False))
    taken = [usual[method] for method in methods if method in usual]
    free = [colour for colour in PALETTE if colour not in taken]
    others = [method for method in methods if method not in usual]
    colour = usual.get(variant.method) or free[others.index(variant.method) % len(free)]
    place = [config for config, method in pools if method == variant.method].index(variant.config)
    return {"color": colour, "linestyle": DASHES[place] if place < len(DASHES) else (0, (place, 1, 1, 1, 1, 1))}


def in_turn(names: Iterable[Any]) -> dict[Any, dict[str, Any]]:
    """Looks for things that are not methods."""
    return {
        name: {
            "color": OTHER_COLOURS[place % len(OTHER_COLOURS)],
            "linestyle": DASHES[place // len(OTHER_COLOURS) % len(DASHES)],
        }
        for place, name in enumerate(names)
    }


def band(
    axes: Axes, rows: pd.DataFrame, x: str, y: str, label: str, style: dict[str, Any], spread: bool = True
) -> pd.DataFrame:
    """Draw the mean of `y` against `x`, with one standard deviation around it, and return what was drawn."""
    line = rows.groupby(x)[y].agg(mean="mean", sd="std", trials="count").reset_index()
    marked: dict[str, Any] = style | {"marker": "o"} if len(line) == 1 else style
    axes.plot(line[x], line["mean"], label=label, linewidth=1.5, **marked)
    if spread:
        axes.fill_between(
            line[x], line["mean"] - line["sd"], line["mean"] + line["sd"], color=style["color"], alpha=0.12, linewidth=0
        )
    return line.assign(line=label, quantity=y)
