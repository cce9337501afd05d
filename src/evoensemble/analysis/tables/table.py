"""A table of text, as Markdown, LaTeX, HTML and CSV. Whatever a user has named stays text in each."""

import re
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from evoensemble.analysis.pages import PAGE
from evoensemble.storage.files import write_text
from evoensemble.storage.spreadsheet import write_csv

NUMBER = re.compile(r"[-+\d\[<][-+\d.,e\s\[\]±()/%]*")
LATEX = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "±": r"$\pm$",
    "−": "$-$",
    "²": "$^2$",
    "\n": " ",
}


def markdown(text: str) -> str:
    """An underscore inside a word, and an interval's brackets, mean nothing to Markdown and are left alone."""
    return re.sub(r"[\\`*|&]|<(?![\d ])|(?<![^\W_])_|_(?![^\W_])|\](?=[(\[:])", r"\\\g<0>", " ".join(text.split()))


def latex(text: str) -> str:
    return re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(str.maketrans(LATEX)))


@dataclass
class Table:
    name: str
    title: str
    rows: list[dict[str, str]]
    caption: str
    """How to read it."""
    conclusions: list[str] = field(default_factory=list)
    warning: str = ""

    @property
    def frame(self) -> pd.DataFrame:
        """Without the columns that are empty."""
        frame = pd.DataFrame(self.rows).fillna("")
        return frame.loc[:, (frame != "").any()]

    @property
    def _alignment(self) -> list[str]:
        return [
            "right" if all(map(NUMBER.fullmatch, filter(None, cells))) else "left" for _, cells in self.frame.items()
        ]

    def _tabulate(self, frame: pd.DataFrame, form: str) -> str:
        return tabulate(frame, "keys", form, showindex=False, disable_numparse=True, colalign=self._alignment)

    def markdown(self) -> str:
        parts = [
            f"### {markdown(self.title)}",
            self.warning and f"**{self.warning}**",
            self._tabulate(self.frame.map(markdown).rename(columns=markdown), "pipe"),
            markdown(self.caption),
            "\n".join(f"- {markdown(sentence)}" for sentence in self.conclusions),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def latex(self) -> str:
        # pandas' own escaping leaves out <, >, | and the bracket that would end up as a row's option.
        styler = self.frame.style.hide().format(latex).format_index(latex, axis="columns")
        styler.set_table_styles([{"selector": "small", "props": ":"}])
        return "% Needs \\usepackage{booktabs}\n" + styler.to_latex(
            caption=latex(" ".join(filter(None, [f"{self.title}.", self.warning, self.caption, *self.conclusions]))),
            column_format="".join(side[0] for side in self._alignment),
            position_float="centering",
            hrules=True,
        )

    def html(self) -> str:
        table = self._tabulate(self.frame, "html")
        warning = self.warning and f'<p class="partial">{escape(self.warning)}</p>'
        caption = f'<p class="caption">{escape(self.caption)}</p>'
        return f"<h3>{escape(self.title)}</h3>{warning}{table}{caption}{html_list(self.conclusions)}"

    def save(self, folder: Path) -> None:
        caption = f"<p><b>{escape(self.title)}.</b> {escape(self.caption)}</p>"
        texts = {".md": self.markdown(), ".tex": self.latex(), ".html": PAGE.replace("{}", self.html())}
        for suffix, text in texts.items():
            write_text(folder / f"{self.name}{suffix}", text)
        write_text(folder / "captions" / f"{self.name}.txt", caption)
        write_csv(folder / f"{self.name}.csv", self.frame)


def html_list(sentences: list[str]) -> str:
    return "<ul>" + "".join(f"<li>{escape(sentence)}</li>" for sentence in sentences) + "</ul>" if sentences else ""
