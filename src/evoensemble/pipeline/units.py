"""Units: sets of jobs that share one settings file, named after all that their results depend on.

When a setting, the code or the data changes, the unit has a new file, and Snakemake reruns whatever reads it.
"""

import json
from collections.abc import Iterable
from dataclasses import is_dataclass
from typing import Any, Unpack, cast

from evoensemble.pipeline.digests import code_digest
from evoensemble.pipeline.schedule import COLD_START, Extras, Schedule, Unit, settings_file
from evoensemble.storage.records import Content
from evoensemble.utils.costs import Cost
from evoensemble.utils.files import digest
from evoensemble.utils.settings import Settings


class Units:
    def __init__(self) -> None:
        self.schedule = Schedule()
        self.contents: dict[str, Content] = {}
        self.files: dict[str, dict[str, None]] = {}
        """Each study's settings files."""

    def define(self, study: str, name: str, settings: dict[str, Any], modules: Iterable[str] = ()) -> str:
        """The settings file of the unit `name`, which starts with its stage's. `modules` is further code."""
        modules = sorted({f"evoensemble.pipeline.stages.{name.partition('/')[0]}", *modules})
        plain = json.loads(json.dumps(settings, default=_plain))
        content = plain | {"modules": modules, "code": code_digest(modules)}
        self.contents[digest(content)] = content
        file = settings_file(study, name, digest(content))
        self.files.setdefault(study.partition("/")[0], {})[file] = None
        return file

    def add(
        self,
        key: Iterable[str],
        settings: str,
        cost: Cost,
        batch: str | None = None,
        jobs: int = 1,
        **more: Unpack[Extras],
    ) -> None:
        """Let the jobs that `key` selects read that settings file."""
        batch = batch and batch.replace("/", "_")
        unit = {"settings": settings, "batch": batch, "jobs": jobs, "inputs": [], **cost._asdict(), **more}
        self.schedule.units["/".join(key)] = cast(Unit, unit)

    def size_batch(self, batch: str, costs: list[Cost]) -> None:
        self.schedule.batches[batch.replace("/", "_")] = [sum(COLD_START + cost.seconds for cost in costs), len(costs)]


def digest_of(settings: str) -> str:
    return settings.rpartition("/")[2].removesuffix(".json")


def _plain(value: Any) -> Any:
    return vars(value) if is_dataclass(value) or isinstance(value, Settings) else str(value)
