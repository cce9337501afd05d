"""What reruns after each kind of change, on the real workflow."""

import copy
import os
import shutil
from itertools import product

import pandas as pd
import pytest
from sklearn import datasets

from tests.workflow.lab import TINY, Lab

CONFIG = {
    "studies": {
        "a": {
            "data": {"path": "t.csv", "target": "target"},
            "seeds": 1,
            "split": {"validation": 0.2},
            "fitness": ["control"],
            "agents": [{"name": "random_trees", "members": 3}],
            "configs": {"x": TINY, "y": TINY | {"vote": "mean"}},
            "ensembling": ["greedy2", "mine:pick"],
            "baselines": ["majority"],
        },
        "b": {"data": "iris", "seeds": 2, "fitness": [], "baselines": ["majority"]},
    }
}
POOLS = [("x", "control"), ("y", "control"), ("default", "random_trees")]


def tables(study):
    return {f"aggregate {study}", f"tables {study}", f"figures {study}", "findings"}


def ensembles(pools, algorithms=("greedy2", "pick"), seed=0):
    return {
        f"ensemble a t {config} {method} {seed} {algorithm}"
        for (config, method), algorithm in product(pools, algorithms)
    }


def trials(pools, seed=0):
    makers = {
        f"{rule} a t {config} {method} {seed}"
        for config, method in pools
        for rule in ("survey", "fit" if method == "random_trees" else "evolve")
    }
    return makers | ensembles(pools, seed=seed)


def whole_seed(seed):
    return trials(POOLS, seed) | {f"prepare a t {seed}", f"baseline a t {seed} majority"}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("finished"), CONFIG, own_source=True)
    datasets.load_iris(as_frame=True).frame.to_csv(lab.folder / "t.csv", index=False)
    (lab.folder / "mine.py").write_text(
        "from evoensemble import Choice\n\n\ndef pick(selection, *, count=2):\n    return "
        "Choice(order=selection.ranking[:count])\n"
    )
    lab.run()
    return lab


@pytest.fixture
def lab(finished, tmp_path):
    shutil.copytree(finished.folder, tmp_path, symlinks=True, dirs_exist_ok=True)
    return Lab(tmp_path, own_source=True)


def change(lab, study="a", **settings):
    config = copy.deepcopy(CONFIG)
    config["studies"].setdefault(study, {}).update(settings)
    lab.configure(config)


def append(lab, path, text):
    with (lab.folder / path).open("a") as file:
        file.write(text)


def test_touching_comments_reordering_and_defaults_rerun_nothing(lab):
    change(
        lab,
        metric="accuracy",
        configs={"y": {"vote": "mean"} | TINY, "x": TINY | {"add_node_rate": 0.2}},
        ensembling=["greedy2", {"name": "mine:pick", "count": 2}],
    )
    for path in (
        "config.yaml",
        "mine.py",
        "Snakefile",
        "src/evoensemble/search/loop.py",
        "src/evoensemble/utils/files.py",
    ):
        append(lab, path, "# a comment\n")
    for path in [lab.folder / "t.csv", *lab.folder.glob("src/**/*.py"), *lab.folder.glob("workflow/**/*.smk")]:
        os.utime(path)
    assert lab.planned() == set()


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"seeds": 2}, whole_seed(1)),
        ({"fitness": ["control", "warmup"]}, trials([("x", "warmup"), ("y", "warmup")])),
        ({"configs": CONFIG["studies"]["a"]["configs"] | {"z": TINY}}, trials([("z", "control")])),
        ({"ensembling": ["greedy2", "mine:pick", "best"]}, ensembles(POOLS, ["best"])),
        ({"ensembling": [{"name": "greedy2", "size": 2}, "mine:pick"]}, ensembles(POOLS, ["greedy2"])),
        ({"configs": {"x": TINY, "y": TINY}}, trials(POOLS[1:2])),
        ({"split": {"validation": 0.3}}, whole_seed(0)),
    ],
    ids=["seed", "heuristic", "config", "algorithm", "algorithm's setting", "evolution setting", "split"],
)
def test_a_setting_reruns_only_what_depends_on_it(lab, settings, expected):
    change(lab, **settings)
    assert lab.planned() == expected | tables("a")


def test_a_new_study_and_a_new_look_rerun_no_trial(lab):
    lab.configure(
        {
            "studies": CONFIG["studies"]
            | {"b": CONFIG["studies"]["b"] | {"show": {"decimals": 1}}, "c": CONFIG["studies"]["b"] | {"seeds": 1}}
        }
    )
    assert lab.planned() == {"prepare c iris 0", "baseline c iris 0 majority", "tables b", "figures b"} | tables("c")


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("src/evoensemble/ensemble/algorithms/greedy2.py", ensembles(POOLS, ["greedy2"]) | tables("a")),
        ("mine.py", ensembles(POOLS, ["pick"]) | tables("a")),
        ("src/evoensemble/search/neat/population.py", trials(POOLS[:2]) | tables("a")),
        ("src/evoensemble/members/neat/forward.py", trials(POOLS[:2]) | tables("a")),
        (
            "src/evoensemble/ensemble/scoring/diversity.py",
            {f"survey a t {pool[0]} {pool[1]} 0" for pool in POOLS} | tables("a"),
        ),
        ("src/evoensemble/analysis/figures/learning.py", {"figures a", "figures b", "findings"}),
    ],
    ids=["algorithm", "plug-in", "evolution", "kernel", "diversity", "figure"],
)
def test_an_edit_reruns_only_the_jobs_that_run_it(lab, path, expected):
    append(lab, path, "EDITED = True\n")
    assert lab.planned() == expected


def test_changed_data_rerun_their_study_even_without_snakemakes_records(lab):
    shutil.rmtree(lab.folder / ".snakemake")
    before = (lab.folder / "t.csv").stat()
    append(lab, "t.csv", "5.0,3.0,1.0,0.2,0\n")
    os.utime(lab.folder / "t.csv", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert lab.planned() == whole_seed(0) | tables("a")


def test_what_is_removed_leaves_the_tables(lab, finished):
    lab.configure(
        {
            "studies": {
                "a": CONFIG["studies"]["a"] | {"ensembling": ["greedy2"]},
                "b": CONFIG["studies"]["b"] | {"seeds": [1]},
            }
        }
    )
    assert lab.planned() == tables("a") | tables("b")
    lab.environment["EVOENSEMBLE_WARM"] = ""  # which also tries jobs that start afresh
    lab.run("results/a/trials.csv", "results/b/trials.csv")
    pd.testing.assert_frame_equal(
        lab.table("a"), finished.table("a").query("algorithm != 'pick'").reset_index(drop=True)
    )
    assert lab.table("b")["seed"].tolist() == [1]
