"""Tables from the trials that have finished, marked as partial."""

from evoensemble.analysis.collecting import Collector
from evoensemble.pipeline.stages.aggregate import write_results
from evoensemble.pipeline.stages.tables import make_tables
from evoensemble.storage.job import Job
from evoensemble.utils.files import atomic_folder, read_json, write_text


def run(job: Job) -> None:
    expected = read_json(job.inputs[0])
    target = job.study / "partial"
    collector = Collector(job.study, expected)
    with atomic_folder(target) as folder:
        write_results(folder, job, expected, collector)
        write_text(folder / "missing.txt", "".join(f"{path}\n" for path in collector.missing))
        make_tables(folder, job.settings, folder / "tables")
    print((target / "tables" / "findings" / "findings.md").read_text(encoding="utf-8"))
    print(
        f"The tables are in {target}/tables, and {target}/missing.txt lists the {len(collector.missing)} missing "
        "results."
    )
