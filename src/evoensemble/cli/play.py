"""`evoensemble play`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evoensemble.cli import options
from evoensemble.utils.errors import UserError


def play(
    policy: Annotated[Path, Argument(help="A policy file, from `train` or from a study.", show_default=False)],
    output: Annotated[Path, Option(help="The animation to write, such as walk.gif.")],
    seed: Annotated[int, Option(min=0, help="Picks the episode: the first test episode of that seed.")] = 0,
    env: Annotated[
        str | None, Option(help="A name or module:function, in place of the environment that the policy names.")
    ] = None,
    kwargs: Annotated[str | None, Option(help="Changes the environment, as '{dead: 1}'.")] = None,
    adapt: Annotated[bool, Option(help="Let an adaptive policy play its trial episodes first.")] = True,
    force: options.Force = False,
) -> None:
    """Let a policy play one episode, and save it as an animation. No display is needed."""
    if output.suffix.lower() != ".gif":
        raise UserError(f"{output} would hold a GIF. Choose an --output that ends in .gif.")
    options.check_outputs(output, inputs=[policy], force=force)
    changes = options.parse_value(kwargs, "--kwargs") if kwargs else {}
    if not isinstance(changes, dict):
        raise UserError(f"--kwargs {kwargs} is no mapping. Write it as '{{name: value}}'.")

    from evoensemble.models.loading import load
    from evoensemble.models.policy import Policy

    loaded = load(policy)
    if not isinstance(loaded, Policy):
        raise UserError(f"{policy} is a model of a table, and only a policy can play. Use `evoensemble predict`.")
    if adapt and loaded.is_adaptive:
        with loaded.make_env(env, **changes) as trial_env:
            loaded.adapt(trial_env, random_state=seed)
    reward = loaded.film(output, env, random_state=seed, **changes)
    print(f"Wrote {output}: one episode of {env or loaded.environment}, for a reward of {reward:.6g}.")
