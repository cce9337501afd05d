"""`evolve_policy` and `evoensemble train`: kinds of action, masks, wrappers, contexts and specialists."""

import re
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces
from PIL import Image
from scipy import stats
from typer.testing import CliRunner

from evoensemble import ActuatorFault, evolve_policy, load
from evoensemble.cli.commands import app
from evoensemble.search.checkpoints import Checkpoint
from evoensemble.tasks.control.choices import Choices
from evoensemble.tasks.control.environments import episode_seeds
from evoensemble.tasks.control.improvement import was_still_improving
from evoensemble.utils.errors import UserError
from tests.tasks.test_policies import experiment, train

pytestmark = pytest.mark.filterwarnings("ignore:The training reward was still rising")
ROOT = Path(__file__).parents[2]
QUICK = {"settings": {"population": 12}, "random_state": 0, "test_episodes": 10, "selection_episodes": 4}


class Switches(gymnasium.Env):
    """Shows a sign for each part of the action, and pays 1 for each part that is at the end of its range on that side.

    With `is_masked`, the first part's best value is forbidden in every other step, and taking it is an error.
    """

    metadata = {"render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, space, is_masked=False):
        self.action_space = space
        self.choices = Choices.of(space)
        self.observation_space = spaces.Box(-1, 1, (len(self.choices.parts),))
        self.is_masked = is_masked

    def show(self):
        signs = self.np_random.choice([-1.0, 1.0], self.observation_space.shape).astype(np.float32)
        self.wanted = np.where(signs > 0, *self.choices.bounds.reshape(2, -1)[::-1])
        if not self.is_masked:
            return signs, {}
        masks = [np.ones(part.stop - part.start, np.int8) for part in self.choices.parts]
        masks[0][self.wanted[0] - self.choices.lowest[0]] = self.steps % 2
        return signs, {"action_mask": tuple(masks) if self.action_space.shape else masks[0]}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        self.length = 4 + 2 * int(self.np_random.integers(2))  # so that episodes side by side end apart
        return self.show()

    def step(self, action):
        is_right = np.ravel(action) == self.wanted
        assert self.action_space.contains(action) and not (self.is_masked and is_right[0] and self.steps % 2 == 0)
        self.steps += 1
        observation, info = self.show()
        return observation, is_right.sum() / self.length, self.steps == self.length, False, info

    def render(self):
        return np.full((8, 8, 3), 40 * self.steps, np.uint8)


class Dial(gymnasium.Env):
    """Pays for an action near a `goal` that it never shows. It counts its steps and notes its episodes."""

    observation_space = spaces.Box(-1, 1, (1,))
    action_space = spaces.Box(-1, 1, (1,))
    episodes = []  # noqa: RUF012
    steps = 0

    def __init__(self, goal=0.0):
        self.goal = goal

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.episodes.append((self.goal, seed))
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), {}

    def step(self, action):
        Dial.steps += 1
        return self.np_random.uniform(-1, 1, 1).astype(np.float32), 1 - abs(action[0] - self.goal), True, False, {}


gymnasium.register("Dial-v0", Dial)
GOALS = [{"goal": -0.7}, {"goal": 0.0}, {"goal": 0.7}]


def total_reward(policy, env, seed):
    observation, info = env.reset(seed=seed)
    policy.reset()
    total = 0.0
    is_over = False
    while not is_over:
        observation, reward, terminated, truncated, info = env.step(policy(observation, info))
        total += reward
        is_over = terminated or truncated
    return total


def exported_actions(policy, folder, **inputs):
    policy.to_onnx(folder / "policy.onnx")
    return onnxruntime.InferenceSession(folder / "policy.onnx").run(["action"], inputs)[0]


@pytest.mark.parametrize(
    ("space", "is_masked", "best"),
    [
        (spaces.MultiDiscrete([[3], [2]], start=[[-1], [4]]), False, 2),
        (spaces.MultiBinary(3), False, 3),
        (spaces.Discrete(3, start=2), True, 0.5),
        (spaces.MultiDiscrete([3, 2]), True, 1.5),
    ],
    ids=str,
)
def test_choices_and_masks_are_learnt_saved_filmed_and_exported(space, is_masked, best, tmp_path):
    evolved = evolve_policy(lambda: Switches(space, is_masked), steps=2500, **QUICK)
    assert evolved.test_reward.mean == pytest.approx(best)
    evolved.save(tmp_path / "policy.npz")
    policy = load(tmp_path / "policy.npz")
    assert policy.film(tmp_path / "film.gif", lambda: Switches(space, is_masked)) == pytest.approx(best)
    with pytest.raises(UserError, match=r"made in Python.*Give the environment"):
        policy.film(tmp_path / "other.gif")

    shown = [Switches(space, is_masked).reset(seed=seed) for seed in range(12)]
    inputs = {"observation": np.array([observation for observation, _ in shown])}
    if is_masked:
        inputs["action_mask"] = np.array([np.hstack(info["action_mask"]) for _, info in shown], bool)
        with pytest.warns(match="action mask"):
            policy(shown[0][0])
    actions = exported_actions(policy, tmp_path, **inputs)
    np.testing.assert_array_equal(actions, [policy(*step) for step in shown])
    assert actions.dtype == space.dtype


@pytest.mark.parametrize(
    ("space", "mask"),
    [
        (spaces.Discrete(4, start=-1), np.int8([0, 1, 0, 1])),
        (spaces.Discrete(3, start=1), np.int8([0, 0, 0])),
        (spaces.MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 0, 1]))),
        (spaces.MultiBinary(3), np.int8([0, 1, 2])),
    ],
    ids=str,
)
def test_a_mask_allows_what_gymnasium_would_sample(space, mask):
    choices = Choices.of(space)
    space.seed(0)
    picked = choices.pick(np.random.default_rng(0).random((60, choices.outputs)), choices.allowed(mask))
    np.testing.assert_array_equal(np.unique(picked, axis=0), np.unique([space.sample(mask) for _ in picked], axis=0))
    with pytest.raises(UserError, match="does not fit"):
        choices.allowed(np.ones(9))


def test_the_test_reward_is_that_of_the_wrapped_environment_under_test_vary(tmp_path):
    stacked = {"name": "gymnasium.wrappers.FrameStackObservation", "stack_size": 2}
    tests = [{"g": 5.0, "max_episode_steps": 9}, {"strength": 0.5}]
    given = {"kwargs": {"max_episode_steps": 15}, "vary": [{}, {"dead": 0}], "test_vary": tests}
    policy = evolve_policy("Pendulum-v1", steps=900, wrappers=[ActuatorFault, stacked], **given, **QUICK)
    policy.save(tmp_path / "policy.npz")
    policy = load(tmp_path / "policy.npz")

    light = gymnasium.make("Pendulum-v1", g=5.0, max_episode_steps=9)
    weak = ActuatorFault(gymnasium.make("Pendulum-v1", max_episode_steps=15), strength=0.5)
    envs = [gymnasium.wrappers.FrameStackObservation(env, 2) for env in (light, weak)] * 5
    rewards = [total_reward(policy, env, seed) for env, seed in zip(envs, episode_seeds(0, "test", 10), strict=True)]
    interval = stats.ttest_1samp(rewards, 0).confidence_interval()
    assert policy.test_reward == pytest.approx((np.mean(rewards), *interval, 10), rel=1e-5)
    assert policy.film(tmp_path / "film.gif") == pytest.approx(rewards[0])


def test_processes_change_nothing_even_for_a_lambda():
    one, two = (evolve_policy(lambda goal: Dial(goal), steps=200, vary=GOALS, n_jobs=n, **QUICK) for n in (1, 2))
    assert one.history == two.history and one.test_reward == two.test_reward


@pytest.mark.parametrize("steps", range(150, 260, 13))
@pytest.mark.parametrize("preset", ["accurate", "adaptive"])
def test_a_run_ends_when_the_last_steps_pay_for_no_generation(preset, steps):
    data = {"gym": "Dial-v0", "vary": GOALS}
    fitness = {"accurate": "control", "adaptive": "excess"}[preset]
    _, evolved = train(data, preset, fitness, steps=steps, population=12, generations=200)
    assert len(evolved.history["steps"]) < 30


def test_specialists_beat_a_generalist_where_no_one_action_suits(tmp_path):
    given = {"steps": 2500, "vary": GOALS, "test_vary": [{"goal": -0.8}, {"goal": 0.6}], **QUICK}
    generalist = evolve_policy(Dial, **given)
    Dial.episodes.clear()
    team = evolve_policy(Dial, preset="adaptive", **given)
    assert generalist.test_reward.mean < 0.4 and team.test_reward.mean > 0.75 and len(team.members) == 4

    # Worlds of the test are met only in one trial episode for each member, and then in the test episodes.
    test_seeds = episode_seeds(0, "test", 10)
    unseen = [(goal, seed) for goal, seed in Dial.episodes if goal in (-0.8, 0.6)]
    assert sorted(seed for _, seed in unseen if seed in test_seeds) == test_seeds
    assert len(unseen) == 10 + 2 * 4
    assert not any(seed in test_seeds for goal, seed in Dial.episodes if (goal, seed) not in unseen)

    for goal in (0.7, -0.7, 0.0):
        assert team.adapt(Dial(goal)) is team and len(team.trial_rewards) == 4
        team.save(tmp_path / "team.npz")
        team = load(tmp_path / "team.npz")
        action = team([0.0])
        assert action == pytest.approx([goal], abs=0.2)
        assert exported_actions(team, tmp_path, observation=np.zeros((1, 1), np.float32))[0] == pytest.approx(action)


def test_the_first_specialist_is_for_the_worst_context_and_a_resumed_run_is_the_same(tmp_path):
    data = {"gym": "Dial-v0", "vary": [{"goal": 0.1}, {"goal": -0.9}, {"goal": 0.2}, {"goal": 0.0}]}
    given = {"steps": 1500, "population": 8, "specialists": 2}
    Dial.steps = 0
    spec, whole = train(data, "adaptive", "excess", **given)
    assert whole.history["steps"][-1] == Dial.steps - 8 <= 1500  # but for the episodes that scale the observations
    actions = whole.members.outputs(np.zeros((1, spec.inputs))).ravel()
    assert len(actions) == 3 and abs(actions[0]) < 0.3 and actions[1:].min() < -0.6

    def interrupt(done, last):
        if done == whole.history["specialist"].index(2) - 2:
            raise KeyboardInterrupt

    checkpoint = Checkpoint(tmp_path / "c.npz", "", every_seconds=0)
    with pytest.raises(KeyboardInterrupt):
        train(data, "adaptive", "excess", checkpoint=checkpoint, progress=interrupt, **given)
    _, resumed = train(data, "adaptive", "excess", checkpoint=replace(checkpoint, every_seconds=99), **given)
    np.testing.assert_array_equal(resumed.members.genes, whole.members.genes)


def test_the_default_budget_is_larger_where_steps_are_cheaper():
    cheapest_first = [
        {"gym": "Pendulum-v1"},
        {"gym": "Pendulum-v1", "kwargs": {"max_episode_steps": 9}},
        {"gym": "Dial-v0"},
    ]
    assert [experiment(data).recipes["default"].settings.steps for data in cheapest_first] == [1e8, 6e6, 3e6]


@pytest.mark.parametrize(
    ("curve", "is_rising"),
    [(lambda x: x, True), (np.sqrt, True), (lambda x: np.minimum(2 * x, 1), False), (np.zeros_like, False)],
)
def test_a_rising_reward_is_told_from_a_level_one(curve, is_rising):
    steps = np.linspace(0.01, 1, 100)
    rewards = curve(steps) + np.random.default_rng(0).normal(0, 0.03, 100)
    assert was_still_improving({"steps": steps, "best_reward": rewards}) == is_rising


@pytest.mark.parametrize(("last_height", "is_rising"), [(1, False), (2, True)])
def test_a_restart_is_rising_only_beyond_the_run_before_it(last_height, is_rising):
    rewards = np.r_[np.minimum(np.linspace(0, 2, 70), 1), np.linspace(0, last_height, 30)]
    history = {"steps": np.arange(100), "best_reward": rewards, "restarts": np.arange(100) >= 70}
    assert was_still_improving(history) == is_rising


def test_a_run_that_is_cut_off_early_says_so():
    with pytest.warns(match="still rising.*`steps`"):
        evolve_policy("Pendulum-v1", steps=200_000, random_state=0, test_episodes=2)


SHARED_ENV = Dial()


@pytest.mark.parametrize(
    ("env", "given", "said"),
    [
        (SHARED_ENV, {}, "should be an environment's name, or a function"),
        (lambda: SHARED_ENV, {}, "the same environment each time"),
        (lambda: 3, {}, "must return one Gymnasium environment"),
        ("Dial-v0", {"preset": "adaptive"}, "at least two entries in `vary`"),
        ("Dial-v0", {"vary": [{}, {"gaol": 1}]}, r"vary\[1\]: cannot make .*gaol"),
        ("Dial-v0", {"wrappers": [ActuatorFault], "test_vary": [{"dead": 1}]}, r"test_vary\[0\]: .*from 0 to 0"),
        ("CartPole-v1", {"wrappers": [ActuatorFault]}, "needs continuous actions"),
        ("Dial-v0", {"wrappers": ["gymnasium.wrappers.Nothing"]}, "Cannot load"),
        ("Dial-v0", {"wrappers": [gymnasium.wrappers.NormalizeObservation]}, "standardise their observations"),
        ("Dial-v0", {"tset_episodes": 3}, "test_episodes"),
        ("Dial-v0", {"steps": 0}, "steps"),
    ],
)
def test_mistakes_are_named(env, given, said):
    with pytest.raises(UserError, match=said):
        evolve_policy(env, **given)


def test_adaptive_is_refused_for_a_table():
    with pytest.raises(UserError, match="adaptive is for control tasks"):
        experiment("heart", "adaptive")


def test_the_commands_train_and_play_in_a_users_own_environment(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    maker = "def make(g):\n    return gymnasium.make('Pendulum-v1', g=g, max_episode_steps=8)\n"
    Path("my_pendulum.py").write_text(f"import gymnasium\n\n{maker}")

    def command(*arguments):
        ended = CliRunner().invoke(app, list(arguments))
        return str(ended.exception or ended.output)

    varied = ["--preset", "adaptive", "--vary", "[{g: 2}, {g: 20}]", "--wrapper", "evoensemble.ActuatorFault"]
    said = command("train", "my_pendulum:make", "--steps", "6e3", "--set", "population=8", *varied, "--output", "p.npz")
    assert "95% confidence interval" in said and "Saved p.npz: 3 members" in said
    assert "test reward" in command("inspect", "p.npz")
    assert "Wrote" in command("play", "p.npz", "--kwargs", "{g: 5, dead: 0}", "--output", "p.gif")

    policy = load("p.npz")
    policy.spec = replace(policy.spec, source=replace(policy.spec.source, gym="builtins:dict"))
    policy.save("foreign.npz")
    assert "not defined in this folder" in command("play", "foreign.npz", "--output", "f.gif")
    assert "Wrote" in command("play", "foreign.npz", "--env", "my_pendulum:make", "--output", "f.gif")


def test_the_manuals_five_lines_train_save_load_and_film_a_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/how-to/policies.md").read_text(encoding="utf-8")
    lines = re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0]
    exec(lines, {})
    assert len([line for line in lines.splitlines() if line]) == 5
    assert load("policy.npz").test_reward.low > 475  # Gymnasium's threshold for CartPole
    with Image.open("policy.gif") as film:
        assert film.n_frames > 20
