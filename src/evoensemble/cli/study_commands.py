"""The commands that are about studies."""

import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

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


@app.command()
def estimate(
    configfile: Annotated[list[Path] | None, Option(help="Read on top of config.yaml, as Snakemake reads it.")] = None,
    cores: Annotated[int | None, Option(min=1, help="By default, all of this machine's.")] = None,
) -> None:
    """Say what a run will cost in CPU time, wall time and disk."""
    from evoensemble.cli.estimate import print_estimate

    print_estimate(configfile or [], cores or os.cpu_count() or 1)
