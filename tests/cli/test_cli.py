import csv
import io
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evoensemble.cli.main import main
from evoensemble.data.io import table_file as files

QUICK = ["--preset", "classic", "--set", "generations=20", "--set", "population=20"]
RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {"id": range(80), "size": RNG.normal(size=80).round(2), "colour": RNG.choice(["red", "[bold]"], 80)}
)
TABLE["label"] = np.where(TABLE["size"] > 0, "=1+1", "007")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("table.csv", index=False)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["evoensemble", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        said, run.stderr = capsys.readouterr()
        return ended.value.code, said

    return run


def test_fit_then_predict_on_a_differently_saved_table(command, monkeypatch):
    status, said = command("fit", "table.csv", "--target", "LABEL", "--output", "m.npz", *QUICK)
    assert status == 0 and "random forest" in said and "all 80 rows" in said
    new = TABLE.drop(columns=["label"]).assign(colour="green", extra=1).iloc[:, ::-1].rename(columns=str.upper)
    new.to_csv("new.csv", index=False, sep=";", decimal=",")
    monkeypatch.setattr(files, "CELLS_AT_ONCE", 28)
    rows = list(
        csv.DictReader(io.StringIO(command("predict", "m.npz", "new.csv", "--keep", "id", "--probabilities")[1]))
    )
    assert [row["ID"] for row in rows] == list(map(str, range(80)))
    assert (
        np.mean(
            [row["prediction"] == label.replace("=", "'=") for row, label in zip(rows, TABLE["label"], strict=True)]
        )
        > 0.85
    )
    assert all((float(row["probability_007"]) > 0.5) == (row["prediction"] == "007") for row in rows)

    new.drop(columns="SIZE").to_csv("new.csv", index=False)
    assert "new.csv has no column 'size'" in command("predict", "m.npz", "new.csv")[0]


def test_a_row_of_empty_cells_still_gets_its_prediction(command, tmp_path):
    command("fit", "table.csv", "--target", "label", "--output", "m.npz", "--no-score", *QUICK)
    (tmp_path / "new.csv").write_text("size,colour\n1,red\n,\n\n-1,red\n")
    assert len(command("predict", "m.npz", "new.csv")[1].splitlines()) == 1 + 3


def test_a_table_without_a_header_with_or_without_its_target(command):
    TABLE.iloc[:, [3, 1, 2]].to_csv("bare.data", index=False, header=False)
    TABLE.iloc[:, [1, 2]].to_csv("new.data", index=False, header=False)
    assert command("fit", "bare.data", "--target", "1", "--output", "m.npz", "--no-score", *QUICK)[0] == 0
    status, said = command("predict", "m.npz", "bare.data")
    assert (status, len(said.splitlines())) == (0, 81) and command("predict", "m.npz", "new.data")[1] == said


def test_no_command_overwrites_a_file_unasked(command, tmp_path):
    (tmp_path / "config.yaml").write_text("mine")
    assert "--force" in command("fit", "table.csv", "--target", "label", "--output", "config.yaml")[0]
    assert "--force" in command("predict", "m.npz", "table.csv", "--output", "config.yaml")[0]
    assert "inputs" in command("fit", "table.csv", "--target", "label", "--output", "./table.csv", "--force")[0]
    assert "--force" in command("init", ".")[0]
    assert (tmp_path / "config.yaml").read_text() == "mine" and not (tmp_path / "Snakefile").exists()


def test_inspect_shows_the_reading_and_warns_of_duplicates(command):
    pd.concat([TABLE, TABLE]).drop(columns="id").to_csv("twice.csv", index=False, sep=";")
    status, said = command("inspect", "twice.csv", "--target", "label")
    repeats = 160 - len(set(zip(TABLE["size"], TABLE["colour"], strict=True)))  # rounding makes a few in each half
    assert status == 0
    for fact in ["160 rows", "semicolon", "[bold]", f"{repeats} rows are duplicates", "2 classes"]:
        assert fact in said
    assert "Cannot read absent.csv" in command("inspect", "absent.csv")[0]
    assert command("inspect")[0] == 2


def test_a_doubtful_number_is_settled_by_the_training_values_or_by_an_option(command, tmp_path):
    command("fit", "table.csv", "--target", "label", "--output", "m.npz", "--no-score", *QUICK)
    (tmp_path / "new.csv").write_text("size;colour\n1,234;red\n")
    assert command("predict", "m.npz", "new.csv")[0] == 0 and "Warning" not in command.stderr
    assert command("predict", "m.npz", "new.csv", "--decimal", ".")[0] == 0
    assert command.stderr.startswith("Warning: ") and "'size'" in command.stderr  # 1234 is far out of range


def test_an_output_that_cannot_be_written_is_refused_before_the_table_is_read(command, tmp_path):
    for output in "table.csv/m.npz", "table.csv/new/m.npz", "m" * 300:
        assert "Cannot write" in command("fit", "absent.csv", "--target", "label", "--output", output)[0]
    assert "Cannot read" in command("fit", "absent.csv", "--target", "label", "--output", "new/m.npz")[0]
    assert [file.name for file in tmp_path.iterdir()] == ["table.csv"]


def test_inspect_describes_a_model_under_any_name(command, tmp_path):
    command("fit", "table.csv", "--target", "label", "--output", "m.bin", "--no-score", *QUICK)
    status, said = command("inspect", "m.bin")
    stored = (tmp_path / "m.bin").read_bytes()
    assert status == 0
    for fact in "predicts label", "007, =1+1", "[bold], red", "an identifier", "neat", f"{len(stored):,} bytes":
        assert fact in said
    (tmp_path / "cut.npz").write_bytes(stored[:-40])
    assert "is damaged, or is not an evoensemble model" in command("inspect", "cut.npz")[0]
    said = command("inspect", str(Path(__file__).parents[1] / "samples/v1/policy.npz"))[1]
    assert "a policy for" in said and "version 1" in said


def test_a_warning_is_one_plain_line(monkeypatch, capsys):
    def warn_twice():
        warnings.warn("Odd rows.\n  Set `decimal`.", stacklevel=1)
        warnings.warn("Odd rows. Set `decimal`.", stacklevel=1)

    monkeypatch.setattr("evoensemble.cli.commands.app", warn_twice)
    main()
    assert capsys.readouterr().err == "Warning: Odd rows. Set --decimal.\n"


INTERRUPTED = """
import signal, sys
from evoensemble.cli.main import main
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: {moment} and signal.raise_signal(signal.SIGINT))
{before}
main()
"""
WRITING = """
from evoensemble.cli import commands
from evoensemble.utils.files import write_text
commands.app = lambda: write_text("out.csv", "half")
"""


@pytest.mark.parametrize(
    ("moment", "before"), [("event == 'import' and about[0] == 'typer'", ""), ("event == 'os.rename'", WRITING)]
)
def test_ctrl_c_is_quiet_and_leaves_no_file(tmp_path, moment, before):
    program = INTERRUPTED.format(moment=moment, before=before)
    ended = subprocess.run([sys.executable, "-B", "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert (ended.returncode, ended.stderr, list(tmp_path.iterdir())) == (128 + signal.SIGINT, "", [])


def test_a_deadline_that_has_passed_still_saves_a_model_and_spends_nothing_on_baselines(command):
    status, said = command("fit", "table.csv", "--target", "label", "--output", "m.npz", "--max-minutes", "0.00001")
    assert status == 0 and "Saved m.npz: 1 member " in said and "random forest" not in said
    assert "Stopped at the deadline" in command.stderr


def test_a_report_past_the_deadline_has_the_scorecard_alone(command, tmp_path):
    limits = "--max-minutes", "0.00001", "--report", "page.html"
    assert command("fit", "table.csv", "--target", "label", "--output", "m.npz", *limits)[0] == 0
    assert "No time was left for the report's importances" in command.stderr
    assert "ROC curve" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_with_group_and_time_the_latest_rows_of_unseen_groups_are_scored(command):
    """A patient's label is a coin flip, which their measurements give away to a model that has met them."""
    rng = np.random.default_rng(0)
    patient = np.arange(100).repeat(4)
    visits = pd.DataFrame(rng.normal(size=(100, 3))[patient] + rng.normal(0, 0.01, (400, 3)), columns=list("abc"))
    visits = visits.assign(patient=patient, day=rng.integers(50, size=400), label=rng.integers(2, size=100)[patient])
    visits.to_csv("visits.csv", index=False)
    roles = "--target", "label", "--group", "patient", "--time", "day"
    status, said = command("fit", "visits.csv", *roles, "--output", "m.npz", "--effort", "0.03")
    assert status == 0 and "on the latest rows" in said
    for model in "evoensemble", "random forest":
        assert float(said.partition(f"\n  {model}")[2].split()[0]) < 0.8


@pytest.mark.parametrize(
    ("given", "said"), [("class_weight={'007': 5}", "Saved"), ("class_weight={a: [}", "{a: 1, b: 5}")]
)
def test_a_setting_may_be_a_mapping(command, given, said):
    assert said in "".join(
        map(
            str,
            command("fit", "table.csv", "--target", "label", "--output", "m.npz", "--no-score", *QUICK, "--set", given),
        )
    )


def test_inspect_says_that_knora_stores_rows(command, samples):
    assert "which this file stores" in " ".join(command("inspect", str(samples / "v4/knora.npz"))[1].split())
