"""`evoensemble play`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from evoensemble.cli import options
from evoensemble.utils.errors import UserError


def play(
    policy: Annotated[Path, Argument(help="A policy that the workflow saved.", show_default=False)],
    output: Annotated[Path, Option(help="The animation to write, such as walk.gif.")],
    seed: Annotated[int, Option(min=0, help="Picks the episode: the first test episode of that seed.")] = 0,
    force: options.Force = False,
) -> None:
    """Let a policy play one episode, and save it as an animation. No display is needed."""
    if output.suffix.lower() != ".gif":
        raise UserError(f"{output} would hold a GIF. Choose an --output that ends in .gif.")
    options.check_outputs(output, inputs=[policy], force=force)

    from evoensemble.models.animation import animate
    from evoensemble.models.loading import load
    from evoensemble.models.policy import Policy

    loaded = load(policy)
    if not isinstance(loaded, Policy):
        raise UserError(f"{policy} is a model of a table, and only a policy can play. Use `evoensemble predict`.")
    name = loaded.environment
    reward = animate(loaded, seed, output)
    if reward is None:
        raise UserError(f"{name} gives no pictures, so nothing was written. Its render mode rgb_array must work.")
    print(f"Wrote {output}: one episode of {name}, for a reward of {reward:.6g}.")
