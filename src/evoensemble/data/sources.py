"""How a study names its table, and how the table is split."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Lt

Kind = Literal["number", "category", "boolean", "date", "time", "ignore"]
TaskName = Literal["classification", "regression"]
NO_COLUMN = "none"
"""As the `group` or the `time`, it says that there is none to infer."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    """Overrides for what is otherwise worked out from the file."""

    delimiter: str | None = None
    """What separates cells: one character, `tab`, or `spaces` for runs of them."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. The other one then separates thousands."""
    encoding: str | None = None
    """The text encoding. By default that of the byte-order mark, or else UTF-8, or else Windows-1252."""
    header: bool | None = None
    """Whether the first row names the columns. If not, they are named 1, 2, 3 and so on."""
    skip_rows: Annotated[int, Ge(0)] | None = None
    """The number of lines above the table."""
    sheet: str | None = None
    """The sheet of a workbook."""
    missing: list[str] | None = None
    """The spellings of a missing value, in place of the usual ones. An empty cell always is one."""
    date_format: str | None = None
    """How dates are written, such as `%d/%m/%Y`."""
    types: dict[str | int, Kind] = field(default_factory=dict)
    """The kind of a column, by its name. `ignore` leaves it out, and any other kind keeps it in."""


@dataclass(frozen=True, kw_only=True)
class TableSource(Reading):
    """A labelled table in a file, and how to read it."""

    path: str
    """A CSV (also gzipped), Excel, Parquet or ARFF file."""
    target: str | int
    """The column that holds the labels."""
    task: TaskName | None = None
    """By default, a target of many different numbers means regression, and any other classification."""
    weight: str | int | None = None
    """A column that says how much each row counts in training, selection and scores. Rows with 0 are left out."""


@dataclass(frozen=True, kw_only=True)
class Split:
    """Which rows are held out, and what keeps rows together."""

    validation: Annotated[int, Ge(0)] | Annotated[float, Ge(0), Lt(1)] = 0.0
    """The rows that choose members, weights and size: a fraction of all rows, or a count. With 0, the training rows."""
    test: Annotated[int, Ge(1)] | Annotated[float, Gt(0), Lt(1)] = 0.2
    """The rows that give the test score: a fraction of all rows, or a count."""
    test_file: str | None = None
    """A file with the same columns that holds the test rows, in place of `test`."""
    group: str | int | None = None
    """A column, such as the patient, whose rows stay on one side of a split. It is inferred, unless `none`."""
    time: str | int | None = None
    """A column of dates or numbers. Held-out rows are then the latest. It is inferred, unless `none`."""
    folds: Annotated[int, Ge(2)] | None = None
    """Repeated k-fold in place of `test`: seed s tests on fold s mod k of repeat s div k."""

    def problems(self) -> list[str]:
        """Messages on settings that contradict each other."""
        if self.folds and self.test_file:
            return ["folds: the test rows come either from folds or from test_file. Keep one of them."]
        is_test_given = self.test != Split.test
        if is_test_given and (self.folds or self.test_file):
            other = "folds" if self.folds else "test_file"
            return [f"test: {other} already gives the test rows. Remove it."]
        are_fractions = self.validation < 1 and self.test < 1
        if are_fractions and self.validation + self.test >= 1:
            return ["validation: with test, it leaves no rows to train on. Lower one of them."]
        return []
