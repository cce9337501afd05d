"""What the commands share: how a table is read, and care for the output file."""

from dataclasses import fields
from os.path import lexists
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Annotated, Any

from typer import Argument, Option

from evoensemble.data.sources import Reading, TaskName
from evoensemble.utils.checking import Checker
from evoensemble.utils.errors import UserError

PANEL = "If the table is misunderstood"
Table = Annotated[Path, Argument(help="A CSV (also gzipped), Excel, Parquet or ARFF file.", show_default=False)]
Model = Annotated[Path, Argument(help="A file that `fit` or the workflow saved.", show_default=False)]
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
INFERRED = "By default it is inferred; `none` turns that off."
Group = Annotated[
    str | None, Option(help=f"A column, such as the patient, whose rows stay on one side of a split. {INFERRED}")
]
Time = Annotated[
    str | None, Option(help=f"A column of dates or numbers. Held-out rows are then the latest. {INFERRED}")
]
Task = Annotated[TaskName | None, Option(help="By default, a target of many different numbers means regression.")]
Delimiter = Annotated[str | None, Option(help="One character, `tab` or `spaces`.", rich_help_panel=PANEL)]
Decimal = Annotated[str | None, Option(help="The decimal mark: . or ,", rich_help_panel=PANEL)]
Encoding = Annotated[str | None, Option(help="Such as utf-8 or cp1252.", rich_help_panel=PANEL)]
Header = Annotated[
    bool | None, Option("--header/--no-header", help="Whether the first row names the columns.", rich_help_panel=PANEL)
]
SkipRows = Annotated[int | None, Option(help="Lines above the table.", rich_help_panel=PANEL)]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.", rich_help_panel=PANEL)]
Missing = Annotated[
    list[str] | None,
    Option(help="A spelling of a missing value, in place of the usual ones. Repeatable.", rich_help_panel=PANEL),
]
DateFormat = Annotated[str | None, Option(help="Such as %d/%m/%Y.", rich_help_panel=PANEL)]
Types = Annotated[
    list[str] | None,
    Option(
        "--types", help="COLUMN=number, category, boolean, date, time or ignore. Repeatable.", rich_help_panel=PANEL
    ),
]


def pairs(given: list[str] | None, option: str) -> dict[str, str]:
    if lacking := [pair for pair in given or [] if "=" not in pair]:
        raise UserError(f"{option} {lacking[0]} has no value. Write NAME=VALUE.")
    return dict(pair.rsplit("=", 1) for pair in given or [])


def settings(given: list[str] | None) -> dict[str, Any]:
    """Lists and mappings are written as in a config."""
    return {name: as_in_config(value, f"--set {name}") for name, value in pairs(given, "--set").items()}


def as_in_config(value: str, option: str) -> Any:
    """A list or a mapping, if the text is one, or else the text."""
    if not value.lstrip().startswith(("[", "{")):
        return value
    import yaml

    try:
        return yaml.safe_load(value)
    except yaml.YAMLError:
        raise UserError(f"{option}: cannot read {value}. Write it as [a, b] or {{a: 1, b: 5}}.") from None


def reading_of(arguments: dict[str, Any]) -> Reading:
    """From a command's arguments, which are named as the fields are."""
    given = {key.name: arguments[key.name] for key in fields(Reading) if arguments.get(key.name) is not None}
    check = Checker()
    reading = check.build(Reading, given | {"types": pairs(given.get("types"), "--types")}, "")
    check.finish()
    return reading or Reading()


def check_outputs(output: Path | None, report: Path | None, force: bool, *inputs: Path) -> None:
    if output and report and output.resolve() == report.resolve():
        raise UserError(f"--output and --report are both {report}. Choose another --report.")
    for option, path in {"--output": output, "--report": report}.items():
        if path:
            check_output(path, force, *inputs, option=option)


def check_output(path: Path, force: bool, *inputs: Path, option: str = "--output") -> None:
    """Refuse now what could not be saved after the work. Only a real write tells: permissions do not."""
    try:
        if path.is_dir() or any(path.exists() and file.exists() and path.samefile(file) for file in inputs):
            raise UserError(f"{path} is a folder, or one of this command's inputs. Choose another {option}.")
        if path.exists() and not force:
            raise UserError(f"{path} exists already. Choose another {option}, or add --force to replace it.")
        with NamedTemporaryFile(dir=next(filter(lexists, path.absolute().parents)), buffering=0) as probe:
            probe.write(b"0")
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}. Choose another {option}.") from None
