"""The workflow does what Snakemake's users expect of one, and what it adjusts in Snakemake is still there."""

import re
import shutil
import tomllib
from dataclasses import fields

import pandas as pd
import pytest
import yaml
from snakemake.settings import types
from typer.testing import CliRunner

from evoensemble import load_results
from evoensemble.cli.commands import app
from evoensemble.utils.errors import UserError
from tests.workflow.lab import ROOT, TINY, Lab

HEAVY = """
import time
import numpy as np

def heavy(generation):
    import slow_library

    with open("generations.txt", "a") as seen:
        print(generation.number, file=seen)
    if generation.number == 1:
        ballast, until = np.ones(50_000_000), time.process_time() + 0.5
        while time.process_time() < until:
            pass
    return generation.own_fitness()
"""
SLOW_LIBRARY = """
import time

until = time.process_time() + 3
while time.process_time() < until:
    pass
"""
STUDY = {"seeds": 1, "configs": {"default": TINY}, "ensembling": ["best"], "baselines": []}
STUDIES = {
    "s": STUDY | {"data": "iris", "fitness": ["mine:heavy"]},
    "c": STUDY | {"data": {"gym": "Acrobot-v1", "test_episodes": 2, "selection_episodes": 2}, "fitness": ["control"]},
}
TARGET, TRIAL = "results/s/trials.csv", "results/s/trials/iris/default/heavy/seed-0"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("finished"), {"studies": STUDIES})
    (lab.folder / "mine.py").write_text(HEAVY)
    (lab.folder / "slow_library.py").write_text(SLOW_LIBRARY)
    lab.run(TARGET, "results/c/trials.csv")
    return lab


@pytest.fixture
def lab(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path, symlinks=True, dirs_exist_ok=True)
    (tmp_path / "generations.txt").write_text("")
    lab = Lab(tmp_path)
    lab.environment["EVOENSEMBLE_WARM"] = ""  # it would take longer to start than these few jobs
    return lab


def test_rules_declare_all_that_they_write_but_checkpoints(finished):
    summary = finished.run(TARGET, "results/c/trials.csv", "--summary")
    declared = set(re.findall(r"^results/\S+", summary, re.MULTILINE))
    written = {str(file.relative_to(finished.folder)) for file in finished.folder.glob("results/**/*.*")}
    others = {file for file in written - declared if not file.endswith((".log", ".benchmark.tsv"))}
    assert {file.rpartition("/")[2] for file in others} == {"checkpoint.npz"}


def test_a_deleted_part_of_a_split_is_remade_and_evolution_resumes(lab, finished):
    part = "results/s/splits/iris/seed-0/test.npz"
    (lab.folder / part).unlink()
    lab.run("--until", "ensemble", "--omit-from", "survey")
    assert (lab.folder / part).read_bytes() == (finished.folder / part).read_bytes()
    assert not (lab.folder / "generations.txt").read_text()


def test_a_control_trial_says_that_it_has_no_rows(finished):
    with pytest.raises(UserError, match="a control task has none"):
        load_results(finished.folder / "results").trial("c", "control", 0).pool()


def test_forced_evolution_uses_neither_checkpoint_nor_spare(lab):
    lab.environment["SLURM_JOB_ID"] = "1"  # so that jobs leave spares, which a run that fails keeps
    with (lab.folder / "Snakefile").open("a") as snakefile:
        snakefile.write(f"\nrule failing:\n    input: '{TRIAL}/pool.npz'\n    shell: 'false'\n")
    (lab.folder / TRIAL / "pool.npz").unlink()
    for force, evolved in [((), ""), (("--forcerun", "evolve"), "123"), (("--forceall",), "123123")]:
        lab.run("failing", *force, fails=True)
        assert "".join((lab.folder / "generations.txt").read_text().split()) == evolved
        assert len(list(lab.folder.glob("results/_spare/*"))) == 2


def test_after_all_output_is_deleted_evolution_starts_afresh(lab):
    lab.run(TARGET, "--delete-all-output")
    assert not (lab.folder / TRIAL / "pool.npz").exists()
    lab.run("results/s/splits/iris/seed-0/split.json")  # a run that evolves nothing comes in between
    lab.run(f"{TRIAL}/pool.npz")
    assert (lab.folder / "generations.txt").read_text().split() == ["1", "2", "3"]


def test_touch_prints_no_findings_and_refuses_results_of_other_settings(lab):
    assert "Nothing was run" in lab.run(TARGET, "--touch", "--forceall")
    made = (lab.folder / TARGET).stat().st_mtime_ns
    lab.configure({"studies": {"s": STUDIES["s"] | {"configs": {"default": TINY | {"population": 9}}}}})
    said = lab.run("--touch", fails=True)
    assert "it comes from other settings" in said and "Traceback" not in said
    assert (lab.folder / TARGET).stat().st_mtime_ns == made
    assert not list(lab.folder.glob(".snakemake/locks/*"))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--config", "run=[t]"], "there is no study 't'"),
        ([TRIAL.replace("heavy", "haevy") + "/pool.npz"], "the method 'haevy'. Did you mean 'heavy'?"),
        (["results/t/figures/scores.pdf"], "No rule to produce results/t/figures/scores.pdf"),
    ],
)
def test_a_mistake_ends_the_run_without_a_traceback(tmp_path, arguments, expected):
    lab = Lab(tmp_path, {"studies": STUDIES})
    (tmp_path / "mine.py").write_text(HEAVY)
    said = lab.run(*arguments, fails=True)
    assert expected in said
    assert "Traceback" not in said and "File " not in said


def test_models_says_where_they_are_each_time(lab):
    for _ in range(2):
        said = lab.run("models", "--config", "run=[c]")
        (example,) = re.findall(r"such as\n +(\S+)", said)
        assert (lab.folder / example).is_file()


def test_estimate_counts_the_jobs_that_a_run_does(tmp_path, monkeypatch):
    sweep = {"ranges": {"population": [8, 9]}, "grid": True, "seeds": 1}
    agents = {"agents": ["heterogeneous"], "split": {"validation": 0.2}}
    studies = {"swept": STUDY | {"data": "iris", "sweep": sweep}, "two": {"data": ["wine", "satimage"]} | agents}
    said = Lab(tmp_path, {"studies": studies}).run("--dry-run")
    monkeypatch.chdir(tmp_path)
    estimate = CliRunner().invoke(app, ["estimate", "--cores", "1"]).output
    assert re.search(r"Jobs\W+(\d+)", estimate)[1] == re.search(r"total +(\d+)", said)[1]


def test_a_warm_jobs_benchmark_has_its_own_time_and_memory(finished):
    heavy, light = (
        pd.read_csv(finished.folder / TRIAL / f"logs/{job}.benchmark.tsv", sep="\t").iloc[0]
        for job in ("evolve", "ensemble-best")
    )
    assert heavy["s"] > 0.5 and heavy["cpu_time"] > 0.5
    assert 300 < heavy["max_rss"] - light["max_rss"] < 600  # the ballast is 400 MB


def test_a_trial_costs_its_own_work_and_no_import_whether_warm_fresh_or_resumed(lab):
    def evolving_seconds():
        costs = pd.read_csv(lab.folder / "results/s/costs.csv")
        return costs.query("stage == 'evolve'")["cpu_seconds"].item()

    warm = evolving_seconds()
    lab.run(TARGET, "--forcerun", "evolve")
    fresh = evolving_seconds()
    (lab.folder / TRIAL / "pool.npz").unlink()
    lab.run(TARGET, f"{TRIAL}/pool.npz")
    assert (lab.folder / "generations.txt").read_text().split() == ["1", "2", "3"]  # the last run only resumed
    for seconds in (warm, fresh, evolving_seconds()):
        assert 0.5 <= seconds < 3  # the plug-in works for half a second, and its import takes three


def test_the_conda_environment_pins_every_library_that_jobs_need():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    tested = dict(re.findall(r"(?m)^([\w-]+)==(.+)", (ROOT / "constraints.txt").read_text()))
    names = [re.match(r"([\w-]+)(\[.*?])?", library) for library in needed if not library.startswith("snakemake")]
    declared = yaml.safe_load((ROOT / "workflow/envs/evoensemble.yaml").read_text())["dependencies"][-1]["pip"]
    assert set(declared) == {f"{name[0]}=={tested[name[1]]}" for name in names}


def test_the_settings_that_we_assign_to_are_still_snakemakes():
    """Assigning to one that had been renamed would pass in silence."""
    assigned = re.findall(r"workflow\.(\w+)_settings\.(\w+) = ", (ROOT / "workflow/rules/internals.smk").read_text())
    assert len(assigned) == 3
    for kind, name in assigned:
        assert name in {field.name for field in fields(getattr(types, f"{kind.title()}Settings"))}
