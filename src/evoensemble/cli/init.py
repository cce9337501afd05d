"""`evoensemble init`."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument

from evoensemble.cli import options
from evoensemble.utils.errors import UserError

WORKFLOW_PARTS = ("Snakefile", "config.yaml", "workflow", "profiles", "examples")
PACKAGE = Path(__file__).parents[1]


def init(
    folder: Annotated[Path, Argument(help="Where to put the workflow.", show_default=False)],
    force: options.Force = False,
) -> None:
    """Make a folder with the Snakemake workflow, to run studies in."""
    copy_workflow(folder, force)
    print(f"The workflow is in {folder}. Edit its config.yaml, and run `snakemake --cores 2` there.")


def template() -> Path:
    """The folder of the workflow's files. A wheel carries them inside the package, and a checkout at its root."""
    packaged = PACKAGE / "template"
    return packaged if packaged.is_dir() else PACKAGE.parents[1]


def copy_workflow(folder: Path, force: bool) -> None:
    """Copy the workflow into `folder`. Without `force`, nothing is written if any of its files is there."""
    source = template()
    copies = {file: folder / file.relative_to(source) for file in _workflow_files(source)}
    existing = [copy for copy in copies.values() if copy.exists()]
    if existing and not force:
        raise UserError(
            f"{existing[0]} exists already. Choose an empty folder, or add --force to replace the workflow's files."
        )
    for file, copy in copies.items():
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
    with suppress(OSError):  # without links, `--profile profiles/slurm` does the same
        (folder / "slurm").symlink_to(Path("profiles", "slurm"))


def _workflow_files(source: Path) -> Iterator[Path]:
    for part in WORKFLOW_PARTS:
        for path in [source / part, *(source / part).rglob("*")]:
            if path.is_file() and "__pycache__" not in path.parts:
                yield path
