"""`knora` beside DESlib, and `cma` and `qdo` beside phem, on one pool of trees.

Both peers need older libraries than ours. Give them an environment of their own (peers/combiners.txt), and name its
Python in PEER_PYTHON.
"""

import json
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.subjects import LARGE, training_rows
from benchmarks.timing import Ratio, seconds
from evoensemble.ensemble.selection.run import choose
from evoensemble.ensemble.selection.table import TableSelection
from evoensemble.members.sklearn.members import Predictions
from evoensemble.utils.catalogue import ALGORITHMS
from evoensemble.utils.plugins import Plugin

MEMBERS = 50
SELECTION_ROWS = 1000
SEEDS = 3


def measure() -> Iterator[Ratio | str]:
    if "PEER_PYTHON" not in os.environ:
        yield "Skipped: see benchmarks/combiners.py for how to install the peers."
        return
    from sklearn.ensemble import BaggingClassifier
    from sklearn.tree import DecisionTreeClassifier

    rows = training_rows(LARGE)
    rows = rows.take(np.random.default_rng(0).permutation(len(rows)))
    train, chosen, new = (rows.take(part) for part in np.split(np.arange(len(rows)), [1000, 1000 + SELECTION_ROWS]))
    trees = BaggingClassifier(DecisionTreeClassifier(min_samples_leaf=5), MEMBERS, random_state=0)
    trees.fit(train.features, train.labels)
    known, unknown = (np.float32([tree.predict_proba(part.features) for tree in trees]) for part in (chosen, new))
    with tempfile.TemporaryDirectory() as folder:
        given = {"known": known, "unknown": unknown, "rows": chosen.features, "new": new.features}
        np.savez(file := Path(folder, "pool.npz"), labels=chosen.labels, seeds=SEEDS, **given)
        command = [os.environ["PEER_PYTHON"], str(Path(__file__).parent / "peers" / "combiners.py"), str(file)]
        peers = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])

    agents = Predictions.of(dict(zip(map(str, range(MEMBERS)), known, strict=True)), np.arange(len(chosen)))

    def run(name: str, seed: int = 0, ballots: str = "probabilities") -> tuple[TableSelection, object]:
        pool = agents, agents.probabilities, chosen.labels, "balanced_accuracy"
        selection = TableSelection(*pool, ballots=ballots, seed=seed, features=chosen.features)
        return selection, choose(selection, Plugin(ALGORITHMS[name])).combiner

    knora = run("knora", ballots="hard")[1]
    outputs = np.ascontiguousarray(unknown.transpose(0, 2, 1))

    def predict() -> np.ndarray:
        return knora.at(new.features).probabilities(outputs, "share")

    differing = np.sort(predict()[predict().argmax(axis=1) != peers["knora"]["labels"]])
    ties = np.count_nonzero(differing[:, -1] == differing[:, -2])
    yield f"knora differs from DESlib on {len(differing)} of {len(new)} rows, of which {ties} are tied votes"
    yield Ratio(f"knora, {len(new)} rows of {LARGE}", "DESlib", seconds(predict), peers["knora"]["seconds"], 5)
    for name in ("cma", "qdo"):
        ours = [selection.score_of(combiner) for selection, combiner in (run(name, seed) for seed in range(SEEDS))]
        peer = peers[name]
        yield f"{name} scores {np.round(ours, 4).tolist()}, and {peer['by']} {np.round(peer['scores'], 4).tolist()}"
        yield Ratio(f"{name}, {MEMBERS} members", peer["by"], seconds(lambda name=name: run(name)), peer["seconds"], 10)
