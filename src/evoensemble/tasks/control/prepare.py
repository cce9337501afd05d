"""`prepare`, for a control task."""

from evoensemble.core.records import Description, Facts
from evoensemble.storage.container import Format
from evoensemble.storage.files import write_text
from evoensemble.storage.job import Job
from evoensemble.tasks.control.arena import PARTS, Arena, episode_seeds
from evoensemble.tasks.control.source import GymSource


def run(job: Job) -> tuple[Description, Facts]:
    arena = Arena.survey(GymSource(**job.settings["gym"]), job.seed)
    firsts: dict[str, int] = {part: episode_seeds(job.seed, part, 1)[0] for part in PARTS}
    write_text(
        job.split.listing, "first_episode,part\n" + "".join(f"{first},{part}\n" for part, first in firsts.items())
    )
    for name, part in (("train", "training"), ("validation", "selection"), ("test", "test")):
        Format("episodes", 1).save(job.split.rows(name), {"first_episode": firsts[part]})  # where a table has rows
    return Description(arena=arena.content()), Facts(rows={}, notes=[], checksums={})
