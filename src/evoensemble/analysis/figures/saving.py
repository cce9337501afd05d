"""A finished figure's files."""

import textwrap
from dataclasses import dataclass
from html import escape
from pathlib import Path

import matplotlib.backends.backend_pdf  # imported here, so that jobs that fork find it loaded
import matplotlib.figure
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.font_manager import findfont
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.transforms import offset_copy
from PIL import Image, ImageDraw, ImageFont

from evoensemble.storage.spreadsheet import write_csv
from evoensemble.utils.files import write_text

MARGIN, LINE, LETTER = 14, 21, 8
"""Of a PNG's title and caption, in pixels."""


@dataclass
class Figure:
    name: str
    drawing: matplotlib.figure.Figure
    data: pd.DataFrame
    title: str
    caption: str

    def save(self, folder: Path, vector: str) -> None:
        canvas, caption = FigureCanvasAgg(self.drawing), " ".join(self.caption.split())
        _arrange(self.drawing)
        canvas.draw()
        picture = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))
        _captioned(picture, self.title, caption).save(folder / f"{self.name}.png", compress_level=4)
        undated = {"CreationDate" if vector == "pdf" else "Date": None}
        self.drawing.savefig(folder / f"{self.name}.{vector}", metadata=undated)
        write_csv(folder / f"{self.name}.csv", self.data)
        write_caption(folder, self.name, self.title, caption)


def _arrange(drawing: matplotlib.figure.Figure) -> None:
    """Once, with the page grown by its legend. Left to itself, matplotlib measures every tick anew for each file."""
    below = sum(legend.get_window_extent().height for legend in drawing.legends) / drawing.dpi
    drawing.set_figheight(drawing.get_figheight() + below)
    for axes in drawing.axes:
        for spine in axes.spines.values():
            spine.set_in_layout(False)
    boxes = [axes.bbox.frozen() for axes in drawing.axes]
    TightLayoutEngine(pad=0.6, h_pad=1, w_pad=1, rect=(0, below / drawing.get_figheight(), 1, 1)).execute(drawing)
    for axes, box in zip(drawing.axes, boxes, strict=True):  # each label keeps the distance that was just measured
        top = int(axes.xaxis.get_label_position() == "top")
        rise = (axes.xaxis.label.get_position()[1] - box.intervaly[top]) / drawing.dpi
        shift = (axes.yaxis.label.get_position()[0] - box.x0) / drawing.dpi
        axes.xaxis.set_label_coords(0.5, top, offset_copy(axes.transAxes, drawing, y=rise))
        axes.yaxis.set_label_coords(0, 0.5, offset_copy(axes.transAxes, drawing, x=shift))


def _captioned(picture: Image.Image, title: str, caption: str) -> Image.Image:
    """The report shows a picture alone, so the PNG carries its words. The vector file, for a paper, has none."""
    heading, lines = (
        textwrap.wrap(text, picture.width // (LETTER + more)) for text, more in ((title, 2), (caption, 0))
    )
    top = MARGIN + LINE * len(heading)
    page = Image.new("RGB", (picture.width, top + picture.height + LINE * len(lines) + 2 * MARGIN), "white")
    page.paste(picture, (0, top), picture)
    for texts, start, size, ink in (
        (heading, MARGIN // 2, 17, "black"),
        (lines, top + picture.height + MARGIN, 14, "#444444"),
    ):
        font = ImageFont.truetype(findfont("DejaVu Sans"), size, layout_engine=ImageFont.Layout.BASIC)
        for row, text in enumerate(texts):
            ImageDraw.Draw(page).text((MARGIN, start + LINE * row), text, ink, font)
    return page


def write_caption(folder: Path, name: str, title: str, caption: str) -> None:
    """As plain text beside the figure, and as HTML for the report."""
    write_text(folder / f"{name}.txt", f"{title}. {caption}\n")
    write_text(folder / "captions" / f"{name}.txt", f"<p><b>{escape(title)}.</b> {escape(caption)}</p>")
