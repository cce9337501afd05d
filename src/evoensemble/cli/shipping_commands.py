"""The commands that take a model out of this package."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from evoensemble.cli import options as o
from evoensemble.utils.errors import UserError

app = Typer()


@app.command()
def export(
    model: Annotated[Path, Argument(help="A file that `fit` or the workflow saved.", show_default=False)],
    output: Annotated[Path, Option(help="The file to write, such as model.onnx.")],
    force: o.Force = False,
) -> None:
    """Write a model or a policy as ONNX, from the raw columns to the answer. It then runs without this package."""
    o.check_output(output, force, model)
    from evoensemble.models.loading import load
    from evoensemble.models.onnx import to_onnx

    to_onnx(load(model), output)
    print(f"Wrote {output} ({output.stat().st_size:,} bytes).")


@app.command()
def play(
    policy: Annotated[Path, Argument(help="A policy that the workflow saved.", show_default=False)],
    output: Annotated[Path, Option(help="The animation to write, such as walk.gif.")],
    seed: Annotated[int, Option(min=0, help="Picks the episode: the first test episode of that seed.")] = 0,
    force: o.Force = False,
) -> None:
    """Let a policy play one episode, and save it as an animation. No display is needed."""
    if output.suffix.lower() != ".gif":
        raise UserError(f"{output} would hold a GIF. Choose an --output that ends in .gif.")
    o.check_output(output, force, policy)
    from evoensemble.models.animation import animate
    from evoensemble.models.loading import load
    from evoensemble.models.policy import Policy

    if not isinstance(player := load(policy), Policy):
        raise UserError(f"{policy} is a model of a table, and only a policy can play. Use `evoensemble predict`.")
    name = player.environment
    if (reward := animate(player, seed, output)) is None:
        raise UserError(f"{name} gives no pictures, so nothing was written. Its render mode rgb_array must work.")
    print(f"Wrote {output}: one episode of {name}, for a reward of {reward:.6g}.")
