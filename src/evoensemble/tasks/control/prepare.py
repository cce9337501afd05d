"""`prepare`, for a control task."""

from evoensemble.storage.container import Format
from evoensemble.storage.job import Job
from evoensemble.storage.records import Description, Facts
from evoensemble.tasks.control.environment_spec import PARTS, Arena, episode_seeds
from evoensemble.tasks.control.source import GymSource
from evoensemble.utils.files import write_text


def run(job: Job) -> tuple[Description, Facts]:
    arena = Arena.survey(GymSource(**job.settings["gym"]), job.seed)
    firsts: dict[str, int] = {part: episode_seeds(job.seed, part, 1)[0] for part in PARTS}
    write_text(
        job.split.listing, "first_episode,part\n" + "".join(f"{first},{part}\n" for part, first in firsts.items())
    )
    for name, part in (("train", "training"), ("validation", "selection"), ("test", "test")):
        Format("episodes", 1).save(job.split.rows(name), {"first_episode": firsts[part]})  # where a table has rows
    return Description(arena=arena.content()), Facts(rows={}, notes=[], checksums={})
