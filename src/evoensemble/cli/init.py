"""`evoensemble init`."""

import shutil
from contextlib import suppress
from pathlib import Path

from evoensemble.utils.errors import UserError

PARTS = ("Snakefile", "config.yaml", "workflow", "profiles", "examples")
PACKAGE = Path(__file__).parents[1]


def template() -> Path:
    """A wheel carries the workflow's files inside the package. In a checkout, they are at its root."""
    return PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]


def copy_workflow(folder: Path, force: bool) -> None:
    source = template()
    found = [file for part in PARTS for file in (source / part, *(source / part).rglob("*")) if file.is_file()]
    targets = {file: folder / file.relative_to(source) for file in found if "__pycache__" not in file.parts}
    if not force and (taken := [target for target in targets.values() if target.exists()]):
        raise UserError(
            f"{taken[0]} exists already. Choose an empty folder, or add --force to replace the workflow's files."
        )
    for file, target in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target)
    with suppress(OSError):  # without links, `--profile profiles/slurm` does the same
        (folder / "slurm").symlink_to(Path("profiles", "slurm"))
