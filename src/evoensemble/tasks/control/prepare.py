"""`prepare`, for a control task."""

from typing import Any

from evoensemble.pipeline.job import Job
from evoensemble.storage.files import write_text
from evoensemble.tasks.control.arena import PARTS, Arena, episode_seeds
from evoensemble.tasks.control.source import GymSource


def run(job: Job) -> dict[str, Any]:
    arena = Arena.survey(GymSource(**job.settings["gym"]), job.seed)
    firsts = {part: episode_seeds(job.seed, part, 1)[0] for part in PARTS}
    write_text(
        job.split.listing, "first_episode,part\n" + "".join(f"{first},{part}\n" for part, first in firsts.items())
    )
    return {"arena": arena.content(), "facts": {"rows": {}, "notes": [], "checksums": {}}}
