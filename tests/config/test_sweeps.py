from types import SimpleNamespace

import numpy as np

from evoensemble.pipeline.plan import Plan
from evoensemble.pipeline.stages import propose
from evoensemble.storage.layout import ExpectedPool
from evoensemble.utils.files import read_json


def bayesian_rounds(count):
    sweep = {"ranges": {"add_node_rate": {"low": 0.0, "high": 1.0}}, "bayesian": count}
    plan = Plan({"studies": {"s": {"data": "heart", "fitness": ["control"], "sweep": sweep}}})
    return [settings for settings in plan.contents.values() if settings.get("kind") == "bayesian"]


def test_a_small_bayesian_sweep_moves_towards_what_scored_well(tmp_path, monkeypatch):
    def rates(best):
        configs = {}

        def tried(job):
            earlier = [configs[ExpectedPool(*pool).config] for pool in job.settings["earlier"]]
            return [(config, -abs(config["add_node_rate"] - best)) for config in earlier]

        monkeypatch.setattr(propose, "_tried", tried)
        for settings in bayesian_rounds(10):
            propose.run(SimpleNamespace(settings=settings, outputs=[tmp_path / "round.json"], record=dict))
            configs |= read_json(tmp_path / "round.json")["configs"]
        return np.array([config["add_node_rate"] for config in configs.values()])[:10]

    low, high = rates(0.0), rates(1.0)
    assert (low[:3] == high[:3]).all()
    assert low[3:].mean() + 0.1 < high[3:].mean()


def test_more_bayesian_trials_keep_the_earlier_rounds():
    few, many = bayesian_rounds(10), bayesian_rounds(40)
    assert many[: len(few)] == few and many[-1]["count"] == 10
