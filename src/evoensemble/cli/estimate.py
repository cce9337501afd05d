"""`evoensemble estimate`."""

import sys
from pathlib import Path
from typing import Any

import yaml

from evoensemble.cli.init import template
from evoensemble.cli.printing import print_report
from evoensemble.pipeline.forecast import Forecast, forecast, rough_size, rough_time, slowness
from evoensemble.pipeline.plan import Plan
from evoensemble.utils.compiled import cache_folder
from evoensemble.utils.errors import UserError

DEFAULTS = Path("config.yaml")
COMPILING_SECONDS = 45
"""For the kernels that a usual study needs."""


def print_estimate(configfiles: list[Path], cores: int) -> None:
    if not configfiles and not DEFAULTS.exists():
        raise UserError("There is no config.yaml here. Run this in a workflow's folder, or give --configfile.")
    config: dict[str, Any] = {}
    for file in (DEFAULTS if DEFAULTS.exists() else template() / DEFAULTS, *configfiles):
        config = _merged(config, _read(file))
    plan, pace = Plan(config), slowness()
    for note in plan.notes:
        print(f"Warning: {note}", file=sys.stderr)
    schedule, counts = plan.schedule, {key: unit["jobs"] for key, unit in plan.schedule.units.items() if unit["jobs"]}
    table = [["Study", "Jobs", "CPU time", "Disk"]]
    for study in schedule.studies:
        own = {key: count for key, count in counts.items() if key.split("/")[1:2] == [study]}
        found = forecast(schedule, own, cores, pace, alone=False)
        table.append([study, str(found.jobs), rough_time(found.cpu_seconds), rough_size(found.stored_bytes)])
    whole, remarks = forecast(schedule, counts, cores, pace), []
    if not any(cache_folder().glob("*.kernel")):
        compiling = pace * COMPILING_SECONDS  # each core's first job does it for itself
        whole = Forecast(whole.jobs, whole.cpu_seconds + compiling, whole.wall_seconds + compiling, whole.stored_bytes)
        remarks.append(f"That includes {rough_time(compiling)} for compiling kernels, which only a first run does.")
    facts = {
        "CPU time": rough_time(whole.cpu_seconds),
        f"Wall time on {cores} core{'s' * (cores > 1)}": rough_time(whole.wall_seconds),
        "Disk": rough_size(whole.stored_bytes),
    }
    remarks.append("Expect from half to twice as much. Work that is done already is counted too.")
    print_report("A run from scratch, on idle cores like this machine's", facts, table, remarks)


def _read(file: Path) -> dict[str, Any]:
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
