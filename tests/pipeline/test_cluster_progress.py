"""The time left, against the true end of a run on a simulated cluster."""

from dataclasses import dataclass

import pytest

from snakemake_logger_plugin_evoensemble.cluster import ClusterProgress
from snakemake_logger_plugin_evoensemble.progress import AwakeClock, Progress

POLL = 40


@dataclass
class Attempt:
    submitted: float
    started: float | None = None


class Cluster:
    """Runs a study: short jobs, groups of trials, a long evolution, and then the analysis, one step after another."""

    def __init__(self, groups=12, room=75, first_wait=0, slowness=1.0, start=4, long=600.0, mishap=None):
        self.room = room
        self.first_wait = first_wait
        self.mishap = mishap
        self.now = 0.0
        self.jobs = {}
        self.layout = {}
        self.needs = {}

        def add(name, estimates, after):
            ids = [len(self.jobs) + number for number in range(len(estimates))]
            self.jobs |= {
                job: (name.rstrip("0123456789"), seconds, 1) for job, seconds in zip(ids, estimates, strict=True)
            }
            self.layout[name] = {"jobs": ids, "after": set(after), "is_local": False}
            self.needs[name] = start + slowness * sum(2 + seconds for seconds in estimates) / min(4, len(estimates))

        for number in range(5):
            add(f"prepare{number}", [0.05], [])
        for number in range(groups):
            add(f"group{number}", [4.0] * 100, [f"prepare{number % 5}"])
        add("evolve", [long], ["prepare0"])
        add("aggregate", [1.0], list(self.layout))
        add("figures", [20.0], ["aggregate"])
        add("findings", [1.0], ["figures"])

    def run(self, progress=None):
        """Each poll's forecast of the time left, and the truth."""
        progress = progress or ClusterProgress(self.jobs, self.layout, group_cores=4, slots=75, clock=lambda: self.now)
        unsent = list(self.layout)
        active = {}
        done = set()
        statuses = []
        while True:
            for name in [name for name in unsent if self.layout[name]["after"] <= done]:
                unsent.remove(name)
                active[name] = Attempt(self.now)
                for job in self.layout[name]["jobs"]:
                    progress.start(job)
            statuses.append(progress.status())
            if not active:
                return [(status.left, self.now - status.elapsed) for status in statuses[:-1]]
            for _ in range(POLL):
                self._tick(active)
            for name, outcome in self._poll(active, progress).items():
                del active[name]
                for job in self.layout[name]["jobs"]:
                    getattr(progress, outcome)(job)
                if outcome == "finish":
                    done.add(name)
                elif self.mishap == "retry":
                    progress.retry(name)
                    unsent.append(name)
                    self.mishap = None

    def _ran(self, name, attempt):
        return 0 if attempt.started is None else min(self.now - attempt.started, self.needs[name])

    def _tick(self, active):
        self.now += 1
        started = [name for name, attempt in active.items() if attempt.started is not None]
        busy = sum(self._ran(name, active[name]) < self.needs[name] for name in started)
        for attempt in active.values():
            if attempt.started is None and busy < self.room and self.now > self.first_wait:
                attempt.started = self.now
                busy += 1

    def _poll(self, active, progress):
        """What has ended, and how. A mishap strikes the long evolution near its end, and it keeps its checkpoint."""
        ran = {name: self._ran(name, attempt) for name, attempt in active.items()}
        ended = {name: "finish" for name in active if ran[name] == self.needs[name]}
        if self.mishap and ran.get("evolve", 0) > 0.9 * self.needs["evolve"]:
            self.needs["evolve"] -= ran["evolve"]
            if self.mishap == "requeue":
                active["evolve"].started = None
                self.mishap = None
            else:
                ended["evolve"] = "fail"
        if isinstance(progress, ClusterProgress):
            progress.observe({name: (attempt.started is None, ran[name]) for name, attempt in active.items()})
        return ended


SCENARIOS = {
    "an idle cluster": {},
    "hours in the queue at first": {"first_wait": 3 * 3600},
    "room for two submissions": {"room": 2, "groups": 40},
    "slow nodes": {"slowness": 2.0},
    "fast nodes": {"slowness": 0.5},
    "a slow file system": {"start": 60},
    "a long job is requeued": {"long": 8000.0, "mishap": "requeue"},
    "a long job is retried": {"long": 8000.0, "mishap": "retry"},
}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_time_left_is_near_the_truth_once_jobs_run(scenario):
    cluster = Cluster(**SCENARIOS[scenario])
    longest = max(cluster.needs.values())
    forecasts = cluster.run()
    running_for = cluster.now - cluster.first_wait
    for left, truth in forecasts:
        assert left < 2.5 * truth + POLL
        if truth < 0.8 * running_for:
            # Nothing tells by how much a job will outlast its estimate, so some of the longest may be missed.
            assert left > truth / 2.5 - POLL - 0.1 * longest


def test_jobs_that_need_one_which_failed_for_good_are_not_waited_for():
    cluster = Cluster(groups=1, long=100.0, mishap="fail")
    cluster.jobs[cluster.layout["figures"]["jobs"][0]] = ("figures", 9000.0, 1)
    cluster.needs["group0"] = 600
    left, _ = cluster.run()[-1]
    assert left < 300


def test_waiting_submissions_are_counted():
    cluster = Cluster()
    progress = ClusterProgress(cluster.jobs, cluster.layout, group_cores=4, slots=75)
    for job in range(3):
        progress.start(job)
    progress.observe({"prepare0": (True, 0), "prepare1": (True, 0), "prepare2": (False, 1)})
    assert progress.status().queued == 2


def test_on_one_machine_failed_jobs_count_only_if_they_are_retried():
    progress = Progress({1: ("evolve", 9000.0, 1), 2: ("baseline", 60.0, 1)}, 1, clock=lambda: 0.0)
    progress.start(1)
    progress.fail(1)
    assert progress.status().left == 60
    progress.retry("1")
    assert progress.status().left == 9060


def test_on_one_machine_a_long_job_that_is_on_time_is_believed():
    now = 0.0
    progress = Progress({1: ("evolve", 15 * 3600.0, 1)}, 1, clock=lambda: now)
    progress.start(1)
    now = 15 * 3600 - 180
    assert progress.status().left == pytest.approx(180)


def test_a_pause_is_charged_to_no_job():
    now = 0.0
    clock = AwakeClock(lambda: now)
    progress = Progress(dict.fromkeys(range(10), ("evolve", 20.0, 1)), 1, clock)
    progress.start(0)
    for step in [1] * 10 + [8 * 3600] + [1] * 10:
        now += step
        clock()
    progress.finish(0)
    assert progress.status().left == pytest.approx(9 * 20, rel=0.3)
