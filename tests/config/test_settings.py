import pytest

from evoensemble.pipeline.plan import Plan
from evoensemble.utils.errors import UserError


def plan(**study):
    return Plan({"studies": {"s": {"data": "heart"} | study}})


def test_one_message_lists_every_mistake_with_the_nearest_name():
    config = {"populaton": 5, "generations": "many", "add_node_rate": 2, "vote": "summ", "use_bias": True}
    with pytest.raises(UserError) as caught:
        Plan(
            {
                "data_dri": 1,
                "studies": {
                    "a/b": {
                        "data": "haert",
                        "fitness": ["warmpu"],
                        "configs": {"../x": config},
                        "ensembling": [{"name": "dbrr", "treshold": 1}],
                    }
                },
            }
        )
    message = str(caught.value)
    assert "10 mistakes" in message
    for said in [
        "'data_dir'",
        "'heart'",
        "'warmup'",
        "'population'",
        "'many' is not valid",
        "less than or equal to 1",
        "'sum'",
        "'threshold'",
        "'a/b' is not safe",
        "'../x' is not safe",
    ]:
        assert said in message


def config(**settings):
    return {"configs": {"default": settings}}


@pytest.mark.parametrize(
    ("study", "said"),
    [
        (config(generations=True), "true is not a number"),
        (config(team_size=1), "write 1.0"),
        (config(team_size=200), "more than the population"),
        (config(perturbation_scale=float("inf")), "not a finite number"),
        ({"seeds": [1, 1]}, "occurs twice"),
        ({"split": {"test": 0.6, "validation": 0.4}}, "no rows to train on"),
        ({"agents": ["heterogeneous"]}, "split.validation: agents need validation rows"),
        ({"ensembling": ["greedy2", "greedy2"]}, "occurs twice"),
        ({"ensembling": ["brute_force"]}, "shortlist"),
        ({"ensembling": [{"name": "even", "size": 3}]}, "whose size cannot be set"),
        ({"fitness": ["nowhere:mine"]}, "Cannot load 'nowhere:mine'"),
        ({"baselines": [{"name": "sklearn.svm.SVC", "C": -1}]}, "cannot make sklearn.svm.SVC"),
        ({"data": {"path": "absent.csv", "target": "y"}}, "no file 'absent.csv'"),
        ({"data": {"gym": "CartPole-v9"}}, "cannot make CartPole-v9"),
        ({"data": {"gym": "CartPole-v1"}, "ensembling": ["stacking"]}, "stacking needs labelled rows"),
        ({"data": {"gym": "CartPole-v1"}, "fitness": ["boosted"]}, "boosted needs labelled rows"),
        ({"data": {"gym": "CartPole-v1"}, "preset": "layered"}, "genome: layers needs labelled rows"),
        ({"preset": "accurate", "ensembling": [{"name": "dbrr", "distance": "genes"}]}, "only NEAT networks have"),
        ({"sweep": {"random": 2, "ranges": {"add_node_rate": {"low": 0, "high": 2}}}}, "ranges.add_node_rate.high"),
        ({"sweep": {"grid": True, "ranges": {"add_node_rate": {"low": 0, "high": 1}}}}, "a grid needs"),
        ({"show": {"reference": "contrl"}}, "Did you mean 'control'"),
        (
            {
                "claims": [
                    {
                        "text": "t",
                        "first": {"method": "x", "algorithm": "y"},
                        "second": {"method": "control", "algorithm": "dbrr"},
                    }
                ]
            },
            "no 'default/x/y'",
        ),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_mistake_is_named(study, said):
    with pytest.raises(UserError, match=said):
        plan(**study)


@pytest.mark.parametrize(
    "key",
    [
        "data",
        "seeds",
        "split",
        "metric",
        "fitness",
        "agents",
        "configs",
        "ensembling",
        "baselines",
        "sweep",
        "show",
        "claims",
    ],
)
@pytest.mark.parametrize("junk", [-1, "x", [[]], [{"name": 3}], {"x": [None]}, [None], 2.5], ids=str)
def test_junk_anywhere_gets_a_message_and_never_a_traceback(key, junk):
    with pytest.raises(UserError, match=key):
        plan(**{key: junk})


def test_numbers_as_text_and_defaults_written_out_change_nothing():
    written = plan(
        seeds="10",
        split={"validation": 0, "test": "2e-1"},
        ensembling=["random", "greedy1", {"name": "dbrr", "distance": "auto"}, "greedy2"],
        **config(population="100", speciation_threshold=3),
    )
    assert written.files == plan().files


def test_thousands_of_short_trials_make_tens_of_submissions_within_the_limit():
    schedule = plan(seeds=1000).schedule
    schedule.max_minutes, schedule.max_megabytes = 600, 2500
    unit = schedule.unit("evolve", "s", "heart", "default", "control")
    assert 10 <= 3000 / schedule.trials_per_submission(schedule.group(unit)) < 100
    assert [schedule.megabytes(unit, attempt) for attempt in (1, 2, 3)] == [1000, 1250, 1250]  # two at once

    schedule = plan(**config(generations=10**7)).schedule
    schedule.max_minutes, unit = 600, schedule.unit("evolve", "s", "heart", "default", "control")
    assert schedule.group(unit) is None and schedule.minutes(unit, 1) == 600
    assert schedule.retries() * 600 * 60 > 2 * unit["seconds"]


def test_raising_a_sweeps_trials_keeps_the_settings_of_the_finished_ones():
    def files(**counts):
        return {
            file
            for file in plan(
                sweep={"ranges": {"add_node_rate": {"low": 0, "high": 1}}, "round_size": 2} | counts
            ).files["s"]
            if "search" in file and "winner" not in file
        }

    assert files(random=3) < files(random=6) and files(random=2, bayesian=3) < files(random=2, bayesian=5)


@pytest.mark.parametrize(
    "study",
    [
        {"configs": {"default": {}, "short": {"max_epochs": 2}}},
        {"configs": {"default": {"population": 3}, "random": {"layer_search": "random"}}},
        {"configs": {"default": {"genome": "layers"}}},
        {"configs": {"default": {"archive": 2}}},
        {"sweep": {"random": 2, "ranges": {"max_epochs": [2, 4]}}},
    ],
)
def test_tuning_layered_networks_under_accurate_is_refused_with_the_preset_to_use(study):
    with pytest.raises(UserError, match="Set `preset: layered`"):
        plan(preset="accurate", **study)
    assert not plan(preset="layered", **study).notes


@pytest.mark.parametrize("preset", ["accurate", "layered", "compact"])
def test_a_presets_own_team_size_never_refuses_a_small_population(preset):
    assert plan(preset=preset, **config(population=3)).schedule.units
