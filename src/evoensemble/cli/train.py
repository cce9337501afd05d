"""`evoensemble train`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from evoensemble.cli import options
from evoensemble.cli.printing import counted


def train(
    env: Annotated[
        str, Argument(help="A Gymnasium environment's name, or module:function that makes one.", show_default=False)
    ],
    output: Annotated[Path, Option(help="The policy file to write, such as policy.npz.")],
    steps: Annotated[
        str | None, Option(metavar="INTEGER", help="Training steps, as 3e6. By default they follow the cost of a step.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="One seed gives one policy.")] = 0,
    preset: Annotated[str, Option(help="accurate, adaptive for specialists, or classic.")] = "accurate",
    kwargs: Annotated[str | None, Option(help="For making the environment, as '{g: 9.8}'.")] = None,
    wrapper: Annotated[
        list[str] | None, Option(help="An import path, or a mapping with that as `name` and options. Repeatable.")
    ] = None,
    vary: Annotated[
        list[str] | None, Option(help="Further kwargs for some episodes, as '{g: 8}'. Repeatable, or a list.")
    ] = None,
    test_vary: Annotated[list[str] | None, Option(help="Takes the place of --vary in the test episodes.")] = None,
    test_episodes: Annotated[int, Option(min=1, help="The episodes that give the test reward.")] = 50,
    fitness: Annotated[str | None, Option(help="A heuristic, in place of the preset's.")] = None,
    ensembling: Annotated[str | None, Option(help="An algorithm, in place of the preset's.")] = None,
    setting: Annotated[list[str] | None, Option("--set", help="A setting, as episode_steps=200. Repeatable.")] = None,
    threads: Annotated[int, Option(min=1, help="The policy does not depend on it.")] = 1,
    force: options.Force = False,
) -> None:
    """Evolve a policy for an environment and save it, then print its reward on test episodes."""
    options.check_outputs(output, inputs=[], force=force)
    texts = options.parse_pairs(setting, "--set")
    settings = {name: options.parse_value(text, f"--set {name}") for name, text in texts.items()}
    given: dict[str, Any] = {
        "kwargs": options.parse_value(kwargs, "--kwargs") if kwargs else None,
        "wrappers": _entries(wrapper, "--wrapper"),
        "vary": _entries(vary, "--vary"),
        "test_vary": _entries(test_vary, "--test-vary"),
        "fitness": options.parse_value(fitness, "--fitness") if fitness else None,
        "ensembling": options.parse_value(ensembling, "--ensembling") if ensembling else None,
    }

    from evoensemble.fit.policy import evolve_policy

    policy = evolve_policy(
        env,
        preset=preset,
        settings=settings | ({} if steps is None else {"steps": steps}),
        test_episodes=test_episodes,
        n_jobs=threads,
        verbose=True,
        random_state=seed,
        **given,
    )
    policy.save(output)
    members = counted(len(policy.members), "member")
    print(
        f"Saved {output}: {members} for {policy.environment}, after {policy.history['steps'][-1]:,.0f} training steps."
    )


def _entries(given: list[str] | None, option: str) -> list[Any]:
    """The values of a repeatable option, of which each may be a list."""
    values = [options.parse_value(text, option) for text in given or []]
    return [entry for value in values for entry in (value if isinstance(value, list) else [value])]
