"""Text and tables for LaTeX."""

import re

SYMBOLS = {mark: f"\\{mark}" for mark in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # either of these two would be taken as an option of the line break before it
    "*": "{*}",
    "]": "{]}",
    "±": r"$\pm$",
    "−": "$-$",
    "²": "$^2$",
    "•": r"$\bullet$",
    "∘": r"$\circ$",
    "\n": " ",
}
LONGEST_CELL = 60
"""A column of text with a longer cell is set as a paragraph."""
ONE_COLUMN_LETTERS = 64
"""A wider table would shrink too much in one column of a two-column paper, so it spans both."""
LETTERS_BETWEEN_COLUMNS = 3
MARKUP = re.compile(r"\\[A-Za-z]+(\[r\])?|[{}$]")
MINUS = re.compile(r"(?<![\w-])-(?=\d)")
CHECKSUM_PIECE = re.compile(r"[\da-f]{16}(?=[\da-f]{16})")
FLOAT = r"""% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a table that is too wide shrinks to fit.
\begin{ENVIRONMENT}
\centering\small
\caption{CAPTION}
\label{LABEL}
\medskip\providecommand{\resizebox}[3]{#3}
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
\begin{tabular}{COLUMNS}
\toprule
ROWS
\bottomrule
\end{tabular}}
\end{ENVIRONMENT}
"""


def latex(text: str) -> str:
    """Plain text as LaTeX."""
    escaped = text.translate(str.maketrans(SYMBOLS))
    signed = MINUS.sub("$-$", escaped)
    return CHECKSUM_PIECE.sub(r"\g<0>\\allowbreak{}", signed)  # a checksum would outgrow its cell


def stacked(name: str) -> str:
    """A heading with each part of a method's name on a line of its own."""
    return r"\shortstack[r]{" + name.replace(" / ", r"\\") + "}"


def table_float(rows: list[list[str]], *, sides: list[str], caption: str, label: str, footer_rows: int = 0) -> str:
    """A `table` environment, or `table*` for a wide table.

    Parameters
    ----------
    rows : list of lists
        Cells that are LaTeX already. The first row is the header.
    sides : list of "left" or "right"
        Each column's alignment.
    caption, label : str
        Plain text.
    footer_rows : int
        How many of the last rows are ruled off.
    """
    columns = list(zip(*rows, strict=True))
    letters = sum(max(map(_printed_letters, cells)) + LETTERS_BETWEEN_COLUMNS for cells in columns)
    specifications = [_column_specification(side, cells) for side, cells in zip(sides, columns, strict=True)]
    lines = []
    for position, row in enumerate(rows):
        if position in (1, len(rows) - footer_rows):
            lines.append(r"\midrule")
        lines.append(" & ".join(row) + r" \\")
    parts = {
        "ENVIRONMENT": "table*" if letters > ONE_COLUMN_LETTERS else "table",
        "CAPTION": latex(caption),
        "LABEL": "tab:" + re.sub(r"[^A-Za-z\d_.-]", "-", label),
        "COLUMNS": "".join(specifications),
        "ROWS": "\n".join(lines),
    }
    # In one pass, so that a cell which holds the word CAPTION stays as it is.
    return re.sub("|".join(parts), lambda found: parts[found[0]], FLOAT)


def _printed_letters(cell: str) -> int:
    """About how many letters the cell's longest line prints."""
    return max(len(MARKUP.sub("", line)) for line in cell.split(r"\\"))


def _column_specification(side: str, cells: tuple[str, ...]) -> str:
    if side == "right":
        return "r"
    return r"p{0.55\linewidth}" if max(map(len, cells)) > LONGEST_CELL else "l"
