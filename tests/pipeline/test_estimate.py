"""What a run will cost. How close that comes is measured in docs/speed.md, and not here."""

from pathlib import Path

import pytest
from typer.testing import CliRunner

from evoensemble.cli.commands import app
from evoensemble.pipeline.forecast import forecast
from evoensemble.pipeline.plan import Plan


def cost(cores=1, seeds=4, data="heart", **config):
    schedule = Plan({"studies": {"s": {"data": data, "seeds": seeds, "configs": {"default": config}}}}).schedule
    return forecast(schedule, {key: unit["jobs"] for key, unit in schedule.units.items() if unit["jobs"]}, cores, 1)


@pytest.mark.parametrize(
    "more", [{"seeds": 40}, {"generations": 2000}, {"population": 1000}, {"data": "digits"}], ids=str
)
def test_more_work_costs_more(more):
    usual, larger = cost(), cost(**more)
    assert larger.cpu_seconds > 1.5 * usual.cpu_seconds and larger.stored_bytes > usual.stored_bytes


def test_cores_shorten_the_wait_until_one_trial_is_all_that_is_left():
    one, four, many = (cost(cores, generations=5000) for cores in (1, 4, 400))
    assert one.cpu_seconds == many.cpu_seconds
    assert one.wall_seconds > 2 * four.wall_seconds > 2 * many.wall_seconds > one.wall_seconds / 12


def test_a_budget_of_steps_decides_the_cost_of_control():
    short, long = (cost(data={"gym": "Pendulum-v1"}, preset="accurate", steps=steps) for steps in (10**8, 10**9))
    assert 5 < long.cpu_seconds / short.cpu_seconds < 11


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"run: [mine]\nstudies: {mine: {data: iris}}", "Wall time on 3 cores"),
        ("run: [mine]\r\nstudies: {mine: {data: iris}}".encode("utf-8-sig"), "Wall time on 3 cores"),
        (b"run: [mine]\nstudies: {mine: {data: iris, sedes: 2}}", "Did you mean 'seeds'"),
        (b"run: [mine", "mine.yaml is not valid YAML"),
        (b"", "mine.yaml holds no settings"),
    ],
)
def test_the_command_reads_a_config_and_writes_nothing(tmp_path, monkeypatch, content, said):
    monkeypatch.chdir(tmp_path)
    Path("mine.yaml").write_bytes(content)
    ended = CliRunner().invoke(app, ["estimate", "--configfile", "mine.yaml", "--cores", "3"])
    assert said in str(ended.exception or ended.output)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.yaml"]


def test_a_step_costs_more_once_networks_have_grown():
    short, long = (cost(data={"gym": "Pendulum-v1"}, generations=count).cpu_seconds for count in (100, 1000))
    assert long > 20 * short
