"""`evolve_policy`: the steps of a study's trial on a control task, one after another, for one policy."""

import math
import secrets
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, cast

import numpy as np
from annotated_types import Ge
from joblib import effective_n_jobs
from scipy import stats
from threadpoolctl import threadpool_limits

from evoensemble.config.recipes import Recipe, single_recipe
from evoensemble.fit.callbacks import Callbacks
from evoensemble.fit.evolve import EvolutionConfig, evolve
from evoensemble.members.neat.members import NeatMembers
from evoensemble.models.policy import MeanReward, Policy
from evoensemble.reporting.progress import Stages, show_stages
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.environments import close_idle_environments
from evoensemble.tasks.control.kind import Control
from evoensemble.tasks.control.selection import EpisodeSelection, EpisodeTester
from evoensemble.utils.catalogue import STAGES
from evoensemble.utils.checking import Checker
from evoensemble.utils.errors import UserError
from evoensemble.utils.parallel import end_processes
from evoensemble.utils.plugins import Plugin

CONFIDENCE = 0.95
SEED_BITS = 31


def evolve_policy(
    env: str | Callable[..., Any],
    *,
    steps: int | None = None,
    preset: str = "accurate",
    kwargs: Mapping[str, Any] | None = None,
    wrappers: Sequence[Any] = (),
    vary: Sequence[Mapping[str, Any]] = (),
    test_vary: Sequence[Mapping[str, Any]] = (),
    fitness: Any = None,
    ensembling: Any = None,
    settings: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
    random_state: int | None = None,
    **data: Any,
) -> Policy:
    """Evolve a policy for a Gymnasium environment, and test it on episodes that it has not met.

    It gives the policy and the test reward that a study gives under the same settings and seed. It warns if the reward
    was still rising at the end.

    Parameters
    ----------
    env : str or callable
        A registered name, or a function that makes a new environment. The function may be named as `module:function`.
    steps : int, optional
        The budget of training steps. By default it follows the usual cost of a step.
    preset : {"accurate", "adaptive", "classic"}, default="accurate"
        `adaptive` breeds specialists for the entries of `vary`, among which `Policy.adapt` chooses.
    kwargs : dict, optional
        Keyword arguments for making the environment. One that a wrapper takes goes to that wrapper.
    wrappers : list, optional
        Gymnasium wrappers or their import paths, innermost first. A dict gives one as `name`, with its options.
    vary : list of dict, optional
        Further `kwargs`, which the episodes take in turn. The policy is never told which.
    test_vary : list of dict, optional
        Takes the place of `vary` in the test episodes.
    fitness, ensembling : str, callable or dict, optional
        A heuristic and an algorithm, in place of the preset's.
    settings : dict, optional
        Any settings of a config, such as `{"episode_steps": 200}`.
    n_jobs : int, optional
        The number of threads or processes, or -1 for one on each core. The result does not depend on it.
    verbose : bool, default=False
        Whether to show progress, and then the test reward.
    random_state : int, optional
        One seed gives one policy.
    **data
        The other keys of a study's `data`: `observe`, `test_kwargs`, `test_episodes`, `selection_episodes` and
        `team_budget`.

    Returns
    -------
    Policy
        With its `test_reward` and its `history`.
    """
    given = {"kwargs": kwargs or {}, "wrappers": wrappers, "vary": vary, "test_vary": test_vary}
    settings = dict(settings or {}) | ({} if steps is None else {"steps": steps})
    try:
        with threadpool_limits(1), show_stages("Preparing", is_silent=not verbose) as stages:
            check = Checker()
            task = Control(check, {"gym": env, **given, **data}, where="")
            seed = check.value(random_state, Annotated[int, Ge(0)] | None, "random_state")
            check.finish()
            recipe = single_recipe(task, preset, fitness=fitness, ensembling=ensembling, metric=None, settings=settings)
            policy = _fit(
                task,
                recipe,
                seed=secrets.randbits(SEED_BITS) if seed is None else seed,
                threads=effective_n_jobs(n_jobs or 1),
                stages=stages,
            )
    finally:  # the next call may mean another environment by the same name
        close_idle_environments()
        end_processes()

    if remark := task.remark(policy.history):
        warnings.warn(remark, stacklevel=2)
    if verbose:
        print(f"Test reward: {policy.test_reward}.")
    return policy


def _fit(task: Control, recipe: Recipe, *, seed: int, threads: int, stages: Stages) -> Policy:
    """What a study's rules `prepare`, `evolve` and `ensemble` do."""
    (method,) = recipe.methods
    (algorithm,) = method.algorithms
    spec = EnvironmentSpec.measure(task.source, seed)
    config = EvolutionConfig(
        evaluator=STAGES[task.name]["evolve"],
        search=method.search,
        heuristic=Plugin(method.path, method.options),
        settings=recipe.settings_of(method),
        plugins={role: Plugin(named.path, named.options) for role, named in recipe.plugins.items()},
        threads=threads,
    )
    evolution = evolve(spec.description(), None, config, seed, Callbacks(progress=stages.begin("Evolving")))
    pool = cast(NeatMembers, evolution.pool.members)

    stages.begin("Selecting")
    combiner = algorithm.choose(EpisodeSelection(pool, spec, seed=seed, threads=threads)).combiner
    if combiner is None:
        raise UserError(
            f"ensembling: {algorithm.label} averages many ensembles, and gives none to keep. Choose another."
        )

    stages.begin("Testing")
    rewards = EpisodeTester(pool, spec, seed=seed, threads=threads).rewards(combiner)
    members, combiner = combiner.narrowed(pool)
    return Policy(cast(NeatMembers, members), combiner, spec, _mean_reward(rewards), evolution.history)


def _mean_reward(rewards: np.ndarray) -> MeanReward:
    """With Student's interval, of `rewards` (episodes,)."""
    count = len(rewards)
    mean = float(rewards.mean())
    margin = float(stats.t.ppf((1 + CONFIDENCE) / 2, count - 1) * stats.sem(rewards)) if count > 1 else math.nan
    return MeanReward(mean=mean, low=mean - margin, high=mean + margin, episodes=count)
