"""A table of text, as Markdown, LaTeX, HTML and CSV. Whatever a user has named stays text in each."""

import re
from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import pandas as pd

from evoensemble.analysis.pages import PAGE
from evoensemble.storage.files import write_text
from evoensemble.storage.spreadsheet import write_csv

NUMBER = re.compile(r"[-+\d\[<][-+\d.,e\s\[\]±()/%]*")
LATEX = {own: f"\\{own}" for own in "&%$#_{}"} | {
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

    def _layout(self) -> tuple[list[list[str]], list[bool]]:
        """The header and the rows, and which columns hold numbers."""
        frame = self.frame
        numeric = [all(NUMBER.fullmatch(cell) for cell in frame[name] if cell) for name in frame]
        return [list(frame), *frame.to_numpy().tolist()], numeric

    def markdown(self) -> str:
        rows, numeric = self._layout()
        rows = [[markdown(cell) for cell in row] for row in rows]
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(
            1, ["-" * (width - 1) + (":" if right else "-") for width, right in zip(widths, numeric, strict=True)]
        )
        cells = [
            [
                cell.rjust(width) if right else cell.ljust(width)
                for cell, width, right in zip(row, widths, numeric, strict=True)
            ]
            for row in rows
        ]
        parts = [
            f"### {markdown(self.title)}",
            self.warning and f"**{self.warning}**",
            "\n".join(f"| {' | '.join(row)} |" for row in cells),
        ]
        return (
            "\n\n".join(
                filter(
                    None, [*parts, markdown(self.caption), "\n".join(f"- {markdown(own)}" for own in self.conclusions)]
                )
            )
            + "\n"
        )

    def latex(self) -> str:
        rows, numeric = self._layout()
        header, *body = (" & ".join(map(latex, row)) + r" \\" for row in rows)
        caption = latex(" ".join(filter(None, [f"{self.title}.", self.warning, self.caption, *self.conclusions])))
        columns = "".join("r" if right else "l" for right in numeric)
        start = [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table}",
            r"\centering\small",
            f"\\caption{{{caption}}}",
            f"\\begin{{tabular}}{{{columns}}}",
        ]
        return "\n".join(
            [*start, r"\toprule", header, r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
        )

    def html(self) -> str:
        rows, numeric = self._layout()
        lines = [
            "".join(
                f'<{tag} class="{"number" * right}">{escape(cell)}</{tag}>'
                for cell, right in zip(row, numeric, strict=True)
            )
            for row, tag in zip(rows, ["th"] + ["td"] * (len(rows) - 1), strict=True)
        ]
        table = "<table>" + "\n".join(f"<tr>{line}</tr>" for line in lines) + "</table>"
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
    return "<ul>" + "".join(f"<li>{escape(own)}</li>" for own in sentences) + "</ul>" if sentences else ""
