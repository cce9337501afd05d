"""The options that commands share, and their checks."""

from os.path import lexists
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Any

from typer import Argument, Option

from evoensemble.data.sources import Reading, TaskName
from evoensemble.utils.checking import Checker
from evoensemble.utils.errors import UserError

INFERRED = "By default it is inferred; `none` turns that off."
PANEL = "If the table is misunderstood"
"""The heading in `--help` of the options that say how a table is read."""

Table = Annotated[Path, Argument(help="A CSV (also gzipped), Excel, Parquet or ARFF file.", show_default=False)]
Model = Annotated[Path, Argument(help="A model file, from `fit` or from a study.", show_default=False)]
TargetColumn = Annotated[
    str | None, Option(help="The column of true labels. By default, the one that the model predicts.")
]
Weight = Annotated[str | None, Option(help="A column that says how much each row counts. 0 leaves a row out.")]
Threshold = Annotated[
    float | None, Option(help="Predict the positive class from this probability up. By default, the model's.")
]
PosLabel = Annotated[str | None, Option(help="The positive one of two classes. By default, the model's.")]
Report = Annotated[Path | None, Option(help="An HTML file to write: one offline page, with curves and importances.")]
Force = Annotated[bool, Option("--force", help="Replace files that exist.")]
Group = Annotated[
    str | None, Option(help=f"A column, such as the patient, whose rows stay on one side of a split. {INFERRED}")
]
Time = Annotated[
    str | None, Option(help=f"A column of dates or numbers. Held-out rows are then the latest. {INFERRED}")
]
Task = Annotated[
    TaskName | None, Option(help="The kind of model. By default, a target of many different numbers means regression.")
]

Delimiter = Annotated[
    str | None, Option(help="What separates cells: one character, `tab` or `spaces`.", rich_help_panel=PANEL)
]
Decimal = Annotated[str | None, Option(help="The decimal mark: . or ,", rich_help_panel=PANEL)]
Encoding = Annotated[str | None, Option(help="The text encoding, such as utf-8 or cp1252.", rich_help_panel=PANEL)]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the first row names the columns.", rich_help_panel=PANEL)
]
SkipRows = Annotated[int | None, Option(help="The number of lines above the table.", rich_help_panel=PANEL)]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.", rich_help_panel=PANEL)]
Missing = Annotated[
    list[str] | None,
    Option(help="A spelling of a missing value, in place of the usual ones. Repeatable.", rich_help_panel=PANEL),
]
DateFormat = Annotated[str | None, Option(help="How dates are written, such as %d/%m/%Y.", rich_help_panel=PANEL)]
Types = Annotated[
    list[str] | None,
    Option(
        "--types",
        help="A column's kind, as COLUMN=number, category, boolean, date, time or ignore. Repeatable.",
        rich_help_panel=PANEL,
    ),
]


def parse_pairs(given: list[str] | None, option: str) -> dict[str, str]:
    """The values of a repeatable `option`, each written as NAME=VALUE."""
    values = {}
    for pair in given or []:
        name, equals_sign, value = pair.rpartition("=")
        if not equals_sign:
            raise UserError(f"{option} {pair} has no value. Write NAME=VALUE.")
        values[name] = value
    return values


def parse_value(text: str, option: str) -> Any:
    """A list or a mapping, if the text is written as one would be in a config, or else the text."""
    if not text.lstrip().startswith(("[", "{")):
        return text
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise UserError(f"{option}: cannot read {text}. Write it as [a, b] or {{a: 1, b: 5}}.") from None


def parse_reading(*, types: list[str] | None = None, **others: Any) -> Reading:
    """How to read a table, from the options that are named as the fields of `Reading`. None leaves one to inference."""
    given = {name: value for name, value in others.items() if value is not None}
    given["types"] = parse_pairs(types, "--types")
    check = Checker()
    reading = check.build(Reading, given, "")
    check.finish()
    return reading or Reading()


def check_outputs(output: Path | None, *, report: Path | None = None, inputs: list[Path], force: bool) -> None:
    """Refuse before the work what could not be saved after it, or would replace a file."""
    if output and report and output.resolve() == report.resolve():
        raise UserError(f"--output and --report are both {report}. Choose another --report.")
    for option, path in {"--output": output, "--report": report}.items():
        if path is None:
            continue
        try:
            if path.is_dir() or _is_among(path, inputs):
                raise UserError(f"{path} is a folder, or one of this command's inputs. Choose another {option}.")
            if path.exists() and not force:
                raise UserError(f"{path} exists already. Choose another {option}, or add --force to replace it.")
            _try_writing_beside(path)
        except OSError as error:
            raise UserError(f"Cannot write {path}: {error.strerror}. Choose another {option}.") from None


def _is_among(path: Path, files: list[Path]) -> bool:
    return path.exists() and any(file.exists() and path.samefile(file) for file in files)


def _try_writing_beside(path: Path) -> None:
    """Only a real write tells: permissions say nothing of a full disk or a read-only mount."""
    nearest_folder = next(folder for folder in path.absolute().parents if lexists(folder))
    with NamedTemporaryFile(dir=nearest_folder, buffering=0) as probe:
        probe.write(b"0")
