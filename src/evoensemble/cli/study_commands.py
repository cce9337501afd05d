"""The commands that are about studies."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Typer

from evoensemble.cli import options as o

app = Typer()


@app.command()
def init(
    folder: Annotated[Path, Argument(help="Where to put the workflow.", show_default=False)], force: o.Force = False
) -> None:
    """Make a ready workflow folder."""
    from evoensemble.cli.init import copy_workflow

    copy_workflow(folder, force)
    print(f"The workflow is in {folder}. Edit its config.yaml, and run `snakemake --cores 2` there.")
