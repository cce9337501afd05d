"""A finished figure's files."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import matplotlib.backends.backend_pdf  # noqa: F401, so that jobs that fork find it loaded
import pandas as pd
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from evoensemble.analysis.figures.layout import DPI, lay_out, wrap_lines
from evoensemble.reporting import html
from evoensemble.storage.spreadsheet import write_csv
from evoensemble.utils.files import write_text


class Lettering(NamedTuple):
    """Of the words on a PNG, in pixels."""

    size: int
    colour: str


TITLE = Lettering(size=17, colour="black")
CAPTION = Lettering(size=14, colour="#444444")
MARGIN = 14
LINE_HEIGHT = 21


@dataclass(kw_only=True)
class StudyFigure:
    """A drawing, with the numbers and the words that are saved beside it."""

    name: str
    """The name of its files, without a suffix."""
    drawing: Figure
    data: pd.DataFrame
    """The numbers that it shows."""
    title: str
    caption: str
    margin: float = 0
    """The inches to leave blank on either side of the panels, to keep their shape."""

    def save(self, folder: Path, vector_format: str) -> None:
        """Save it as a PNG, a vector file, a CSV and a caption."""
        caption = " ".join(self.caption.split())
        canvas = FigureCanvasAgg(self.drawing)
        lay_out(self.drawing, self.margin)
        canvas.draw()
        picture = Image.frombytes("RGBA", canvas.get_width_height(), bytes(canvas.buffer_rgba()))
        _with_words(picture, self.title, caption).save(folder / f"{self.name}.png", compress_level=4, dpi=(DPI, DPI))
        undated = {"CreationDate" if vector_format == "pdf" else "Date": None}
        self.drawing.savefig(folder / f"{self.name}.{vector_format}", metadata=undated)
        write_csv(folder / f"{self.name}.csv", self.data)
        write_caption(folder, name=self.name, title=self.title, caption=caption)


def _with_words(picture: Image.Image, title: str, caption: str) -> Image.Image:
    """Snakemake's report shows a picture alone, so the PNG carries its words. The vector file has none."""
    title_lines = _lines(title, picture.width - 2 * MARGIN, TITLE)
    caption_lines = _lines(caption, picture.width - 2 * MARGIN, CAPTION)
    picture_top = MARGIN + LINE_HEIGHT * len(title_lines)
    caption_top = picture_top + picture.height + MARGIN
    page = Image.new("RGB", (picture.width, caption_top + LINE_HEIGHT * len(caption_lines) + MARGIN), "white")
    page.paste(picture, (0, picture_top), picture)
    _write_lines(page, title_lines, MARGIN // 2, TITLE)
    _write_lines(page, caption_lines, caption_top, CAPTION)
    return page


@cache
def _font(size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(findfont("DejaVu Sans"), size, layout_engine=ImageFont.Layout.BASIC)


@cache
def _letter_width(letter: str, size: int) -> float:
    return _font(size).getlength(letter)


def _lines(text: str, room: int, lettering: Lettering) -> list[str]:
    return wrap_lines(text, room, lambda line: sum(_letter_width(letter, lettering.size) for letter in line))


def _write_lines(page: Image.Image, lines: list[str], top: int, lettering: Lettering) -> None:
    for number, line in enumerate(lines):
        ImageDraw.Draw(page).text((MARGIN, top + LINE_HEIGHT * number), line, lettering.colour, _font(lettering.size))


def write_caption(folder: Path, *, name: str, title: str, caption: str) -> None:
    """Write it as plain text beside the figure, and as HTML for the report."""
    write_text(folder / f"{name}.txt", f"{title}. {caption}\n")
    html.write_report_caption(folder, name=name, title=title, caption=caption)
