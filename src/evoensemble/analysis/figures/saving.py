"""A finished figure's files."""

import textwrap
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import matplotlib.backends.backend_pdf  # noqa: F401, so that jobs that fork find it loaded
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from matplotlib.layout_engine import TightLayoutEngine
from matplotlib.transforms import offset_copy
from PIL import Image, ImageDraw, ImageFont

from evoensemble.reporting import html
from evoensemble.storage.spreadsheet import write_csv
from evoensemble.utils.files import write_text


class Lettering(NamedTuple):
    """Of the words on a PNG, in pixels."""

    size: int
    letter_width: int
    colour: str


TITLE = Lettering(size=17, letter_width=10, colour="black")
CAPTION = Lettering(size=14, letter_width=8, colour="#444444")
MARGIN = 14
LINE_HEIGHT = 21


@dataclass(kw_only=True)
class StudyFigure:
    name: str
    """Of its files."""
    drawing: Figure
    data: pd.DataFrame
    """The numbers that it shows."""
    title: str
    caption: str

    def save(self, folder: Path, vector_format: str) -> None:
        """As a PNG, a vector file, a CSV and a caption."""
        caption = " ".join(self.caption.split())
        canvas = FigureCanvasAgg(self.drawing)
        _lay_out(self.drawing)
        canvas.draw()
        picture = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))
        _with_words(picture, self.title, caption).save(folder / f"{self.name}.png", compress_level=4)
        undated = {"CreationDate" if vector_format == "pdf" else "Date": None}
        self.drawing.savefig(folder / f"{self.name}.{vector_format}", metadata=undated)
        write_csv(folder / f"{self.name}.csv", self.data)
        write_caption(folder, name=self.name, title=self.title, caption=caption)


def _lay_out(drawing: Figure) -> None:
    """Once, with the page grown by its legend. Left to itself, Matplotlib measures every tick anew for each file."""
    legend_height = sum(legend.get_window_extent().height for legend in drawing.legends) / drawing.dpi
    drawing.set_figheight(drawing.get_figheight() + legend_height)
    for axes in drawing.axes:
        for spine in axes.spines.values():
            spine.set_in_layout(False)
    boxes = [axes.bbox.frozen() for axes in drawing.axes]
    above_legend = (0, legend_height / drawing.get_figheight(), 1, 1)
    TightLayoutEngine(pad=0.6, h_pad=1, w_pad=1, rect=above_legend).execute(drawing)
    for axes, box in zip(drawing.axes, boxes, strict=True):  # each label keeps the distance that was just measured
        edge = 1 if axes.xaxis.get_label_position() == "top" else 0
        rise = (axes.xaxis.label.get_position()[1] - box.intervaly[edge]) / drawing.dpi
        shift = (axes.yaxis.label.get_position()[0] - box.x0) / drawing.dpi
        axes.xaxis.set_label_coords(0.5, edge, offset_copy(axes.transAxes, drawing, y=rise))
        axes.yaxis.set_label_coords(0, 0.5, offset_copy(axes.transAxes, drawing, x=shift))


def _with_words(picture: Image.Image, title: str, caption: str) -> Image.Image:
    """Snakemake's report shows a picture alone, so the PNG carries its words. The vector file has none."""
    title_lines = textwrap.wrap(title, picture.width // TITLE.letter_width)
    caption_lines = textwrap.wrap(caption, picture.width // CAPTION.letter_width)
    picture_top = MARGIN + LINE_HEIGHT * len(title_lines)
    caption_top = picture_top + picture.height + MARGIN
    page = Image.new("RGB", (picture.width, caption_top + LINE_HEIGHT * len(caption_lines) + MARGIN), "white")
    page.paste(picture, (0, picture_top), picture)
    _write_lines(page, title_lines, MARGIN // 2, TITLE)
    _write_lines(page, caption_lines, caption_top, CAPTION)
    return page


def _write_lines(page: Image.Image, lines: list[str], top: int, lettering: Lettering) -> None:
    font = ImageFont.truetype(findfont("DejaVu Sans"), lettering.size, layout_engine=ImageFont.Layout.BASIC)
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((MARGIN, top + LINE_HEIGHT * number), line, lettering.colour, font)


def write_caption(folder: Path, *, name: str, title: str, caption: str) -> None:
    """As plain text beside the figure, and as HTML for the report."""
    write_text(folder / f"{name}.txt", f"{title}. {caption}\n")
    write_text(folder / "captions" / f"{name}.txt", html.titled_caption(title, caption))
