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
FLOAT = r"""% Needs \usepackage{booktabs}. With \usepackage{graphicx}, a table that is too wide shrinks to fit.
\begin{table}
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
\end{table}
"""


def latex(text: str) -> str:
    signed = re.sub(r"(?<![\w-])-(?=\d)", "$-$", text.translate(str.maketrans(SYMBOLS)))
    return re.sub(r"[\da-f]{16}(?=[\da-f]{16})", r"\g<0>\\allowbreak{}", signed)  # a checksum outgrows its cell


def stacked(name: str) -> str:
    """With each part of a method's name on a line of its own."""
    return r"\shortstack[r]{" + name.replace(" / ", r"\\") + "}"


def table_float(rows: list[list[str]], sides: list[str], caption: str, label: str, footer: int = 0) -> str:
    """From cells that are LaTeX already. The first row is the header, and the last `footer` rows are ruled off."""
    columns = [
        r"p{0.55\linewidth}" if side == "left" and max(map(len, cells)) > LONGEST_CELL else side[0]
        for side, cells in zip(sides, zip(*rows, strict=True), strict=True)
    ]
    lines = [
        "\\midrule\n" * (place in (1, len(rows) - footer)) + " & ".join(row) + r" \\" for place, row in enumerate(rows)
    ]
    parts = {
        "CAPTION": latex(caption),
        "LABEL": "tab:" + re.sub(r"[^A-Za-z\d_.-]", "-", label),
        "COLUMNS": "".join(columns),
        "ROWS": "\n".join(lines),
    }
    return re.sub("|".join(parts), lambda found: parts[found[0]], FLOAT)
