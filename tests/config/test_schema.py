"""The JSON schema of config.yaml is made from the code, and agrees with the checks that a run makes."""

import json

import pytest
import yaml
from jsonschema import Draft7Validator

from docs.make_schema import SCHEMA, schema_text
from evoensemble.config.configuration import read_configuration
from evoensemble.utils.errors import UserError

ROOT = SCHEMA.parents[2]
SHIPPED = [ROOT / "config.yaml", *ROOT.glob("workflow/studies/*.yaml"), *ROOT.glob("examples/*.yaml")]


@pytest.fixture(scope="module")
def validator():
    schema = json.loads(schema_text())
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


def test_the_schema_is_current():
    assert SCHEMA.read_text(encoding="utf-8") == schema_text(), "run: python -m docs.make_schema"


def test_config_yaml_points_editors_to_it():
    assert f"$schema={SCHEMA.relative_to(ROOT)}\n" in (ROOT / "config.yaml").read_text(encoding="utf-8")


@pytest.mark.parametrize("file", sorted(SHIPPED), ids=lambda file: file.name)
def test_it_accepts_the_shipped_studies(validator, file):
    validator.validate(yaml.safe_load(file.read_text(encoding="utf-8")))


def test_it_accepts_a_users_own_parts_with_their_own_settings(validator):
    study = {
        "fitness": [{"name": "mine:bold", "daring": 2}],
        "configs": {"a": {"search": "mine:Climb", "stride": 0.4}, "b": {"steps": "3e6"}, "c": None},
        "baselines": [{"name": "sklearn.svm.SVC", "C": 2}],
    }
    validator.validate({"studies": {"s": study}})


@pytest.mark.parametrize(
    "mistake",
    [
        {"sedes": 2},
        {"seeds": 0},
        {"data": "irys"},
        {"split": {"tset": 0.2}},
        {"fitness": ["contrl"]},
        {"configs": {"default": {"populaton": 10}}},
        {"configs": {"default": {"population": "many"}}},
        {"ensembling": [{"name": "greedy2", "votes": "loud"}]},
        {"show": {"vector": "eps"}},
    ],
    ids=str,
)
def test_it_refuses_what_a_run_refuses(validator, mistake):
    assert validator.is_valid({"studies": {"s": {"data": "iris"}}})
    config = {"studies": {"s": {"data": "iris"} | mistake}}
    with pytest.raises(UserError):
        read_configuration(config)
    assert not validator.is_valid(config)
