"""`evoensemble estimate`."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from evoensemble.cli.init import template
from evoensemble.cli.printing import counted, print_report
from evoensemble.utils.errors import UserError

DEFAULTS = Path("config.yaml")
COMPILING_SECONDS = 45
"""For the kernels that a usual study needs."""


def estimate(
    configfile: Annotated[list[Path] | None, Option(help="A config file to merge into config.yaml.")] = None,
    cores: Annotated[int | None, Option(min=1, help="The cores to run on. By default, all of them.")] = None,
) -> None:
    """Say what a run will cost in CPU time, wall time and disk."""
    from evoensemble.pipeline.forecast import forecast, rough_size, rough_time, slowness_under_load
    from evoensemble.pipeline.plan import Plan
    from evoensemble.utils.compiled import cache_folder

    cores = cores or os.cpu_count() or 1
    plan = Plan(_read_config(configfile or []))
    for note in plan.notes:
        print(f"Warning: {note}", file=sys.stderr)
    pace = slowness_under_load(cores)
    schedule = plan.schedule
    job_counts = {key: unit["jobs"] for key, unit in schedule.units.items() if unit["jobs"]}

    rows = []
    for study in schedule.studies:
        own_counts = {key: count for key, count in job_counts.items() if _study_of(key) == study}
        cost = forecast(schedule, own_counts, cores, pace, alone=False)
        rows.append([study, str(cost.jobs), rough_time(cost.cpu_seconds), rough_size(cost.stored_bytes)])

    remarks = []
    compiling = 0.0
    if not any(cache_folder().glob("*.kernel")):
        compiling = pace * COMPILING_SECONDS  # each core's first job does it for itself, so more cores do not help
        remarks.append(f"That includes {rough_time(compiling)} for compiling kernels, which only a first run does.")
    remarks.append("Expect from half to twice as much. Work that is done already is counted too, and a report is not.")

    total = forecast(schedule, job_counts, cores, pace)
    facts = {
        "Jobs": str(total.jobs),
        "CPU time": rough_time(total.cpu_seconds + compiling),
        f"Wall time on {counted(cores, 'core')}": rough_time(total.wall_seconds + compiling),
        "Disk": rough_size(total.stored_bytes),
    }
    title = "A run from scratch, on idle cores like this machine's"
    print_report(title, facts, header=["Study", "Jobs", "CPU time", "Disk"], rows=rows, remarks=remarks)


def _study_of(key: str) -> str:
    """From a key of the schedule, RULE/STUDY/... That of a rule for all studies names none."""
    _, _, rest = key.partition("/")
    return rest.partition("/")[0]


def _read_config(configfiles: list[Path]) -> dict[str, Any]:
    """The workflow's config.yaml, with each of `configfiles` on top of it in turn."""
    if not configfiles and not DEFAULTS.exists():
        raise UserError("There is no config.yaml here. Run this in a workflow's folder, or give --configfile.")
    config = _read_yaml(DEFAULTS if DEFAULTS.exists() else template() / DEFAULTS)
    for file in configfiles:
        config = _merged(config, _read_yaml(file))
    return config


def _read_yaml(file: Path) -> dict[str, Any]:
    import yaml

    try:
        content = yaml.safe_load(file.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read {file}: {error.strerror}. Check --configfile.") from None
    except yaml.YAMLError as error:
        raise UserError(f"{file} is not valid YAML: {' '.join(str(error).split())}. Correct it.") from None
    if not isinstance(content, dict):
        raise UserError(f"{file} holds no settings. A config starts with keys such as `run:` and `studies:`.")
    return content


def _merged(earlier: Any, later: Any) -> Any:
    """As Snakemake does it: mappings key by key, while anything else replaces what was there."""
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _merged(earlier.get(key), value) for key, value in later.items()}
    return later
