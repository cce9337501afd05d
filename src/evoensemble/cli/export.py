"""`evoensemble export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from evoensemble.cli import options


def export(
    model: options.Model,
    output: Annotated[Path, Option(help="The file to write, such as model.onnx.")],
    force: options.Force = False,
) -> None:
    """Write a model or a policy as ONNX, from the raw columns to the answer. It then runs without this package."""
    options.check_outputs(output, inputs=[model], force=force)

    from evoensemble.models.loading import load

    load(model).to_onnx(output)
    print(f"Wrote {output} ({output.stat().st_size:,} bytes).")
