"""The job `prepare`, for a control task.

It is apart from the other jobs because every evolution depends on its code.
"""

from evoensemble.storage.container import Format
from evoensemble.storage.job import Job
from evoensemble.storage.records import Description, Facts
from evoensemble.tasks.control.environment_spec import EnvironmentSpec
from evoensemble.tasks.control.environments import PARTS, Part, episode_seeds
from evoensemble.tasks.control.settings import GymSource
from evoensemble.utils.files import write_text

EPISODES = Format("episodes", 1)
ROW_FILES: dict[str, Part] = {"train": "training", "validation": "selection", "test": "test"}
"""The workflow expects these files of rows. For control, each holds the first seed of some episodes."""


def run(job: Job) -> tuple[Description, Facts]:
    """Measure the environment, and write down where each part's episodes begin."""
    spec = EnvironmentSpec.measure(GymSource(**job.settings["gym"]), job.seed)
    first_seeds = {part: episode_seeds(job.seed, part, count=1)[0] for part in PARTS}

    lines = ["first_episode,part", *(f"{seed},{part}" for part, seed in first_seeds.items())]
    write_text(job.split.listing, "\n".join(lines) + "\n")
    for name, part in ROW_FILES.items():
        EPISODES.save(job.split.rows(name), {"first_episode": first_seeds[part]})
    return spec.description(), Facts(rows={}, notes=[], checksums={})
