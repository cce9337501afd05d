"""Units: sets of jobs that share one settings file, named after all that their results depend on.

When a setting, the code or the data changes, the unit has a new file, and Snakemake reruns whatever reads it.
"""

import json
from collections.abc import Iterable
from dataclasses import is_dataclass
from typing import Any, Unpack, cast

from evoensemble.pipeline.digests import code_digest
from evoensemble.pipeline.schedule import COLD_START_SECONDS, Extras, Schedule, Unit
from evoensemble.storage.layout import RESULTS
from evoensemble.storage.records import Content
from evoensemble.utils.costs import Cost
from evoensemble.utils.files import digest
from evoensemble.utils.settings import Settings


class Units:
    """Collects a run's units into its schedule."""

    def __init__(self) -> None:
        self.schedule = Schedule()
        self.contents: dict[str, Content] = {}
        """Of each settings file, by its digest."""
        self.files: dict[str, dict[str, None]] = {}
        """Each study's settings files, as an ordered set."""

    def define(self, study: str, name: str, settings: dict[str, Any], modules: Iterable[str] = ()) -> str:
        """Make a unit's settings file, and return its path.

        Parameters
        ----------
        study : str
            The study's name, or `NAME/search` for its sweep.
        name : str
            The stage, and then whatever tells its units apart, as in `evolve/heart/default/control`.
        settings : dict
            All that the jobs are told.
        modules : iterable of str
            The code that they run besides their stage's own.
        """
        stage = name.partition("/")[0]
        modules = sorted({f"evoensemble.pipeline.stages.{stage}", *modules})
        content = json.loads(json.dumps(settings, default=_as_json))
        content |= {"modules": modules, "code": code_digest(modules)}
        content_digest = digest(content)
        self.contents[content_digest] = content
        file = f"{RESULTS}/{study}/settings/{name}/{content_digest}.json"
        self.files.setdefault(study.partition("/")[0], {})[file] = None
        return file

    def add(
        self,
        key: Iterable[str],
        settings: str,
        cost: Cost,
        *,
        batch: str | None = None,
        jobs: int = 1,
        **extras: Unpack[Extras],
    ) -> None:
        """Let the jobs that `key` selects, by their rule and wildcards, read the file `settings`."""
        unit = {
            "settings": settings,
            "batch": _group_name(batch) if batch else None,
            "jobs": jobs,
            "inputs": [],
            **cost._asdict(),
            **extras,
        }
        self.schedule.units["/".join(key)] = cast(Unit, unit)

    def size_batch(self, batch: str, costs: list[Cost]) -> None:
        """Note the `costs` of the jobs that one trial of this batch has."""
        seconds = sum(COLD_START_SECONDS + cost.seconds for cost in costs)
        self.schedule.batches[_group_name(batch)] = [seconds, len(costs)]


def digest_of(settings: str) -> str:
    """The digest in the path of a settings file."""
    return settings.rpartition("/")[2].removesuffix(".json")


def _group_name(batch: str) -> str:
    return batch.replace("/", "_")


def _as_json(value: Any) -> Any:
    return vars(value) if is_dataclass(value) or isinstance(value, Settings) else str(value)
