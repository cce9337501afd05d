"""Writes the JSON schema of config.yaml from the settings' own types: `python -m docs.make_schema`.

It is for editors, which complete keys and show their meaning. A run does its own checks, which go further.
"""

import dataclasses
import inspect
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import TypeAdapter

from docs.make_settings import field_docstrings
from evoensemble.config.entries import Sizing
from evoensemble.config.recipes import ConfigExtras
from evoensemble.config.studies import Configuration, StudySettings
from evoensemble.config.sweeps import Sweep
from evoensemble.data.catalogue import BUILT_IN
from evoensemble.data.sources import Split, TableSource
from evoensemble.tasks.control.kind import Control
from evoensemble.tasks.control.settings import GymSource
from evoensemble.tasks.tables.kinds import Classification, Regression
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS, SEARCHES, TEAM_METHODS
from evoensemble.utils.checking import hints_of
from evoensemble.utils.plugins import find
from evoensemble.utils.settings import all_models, defaults_of

Schema = dict[str, Any]

SCHEMA = Path(__file__).parents[1] / "workflow" / "schemas" / "config.schema.json"
NULL = {"type": "null"}
TEXT = {"type": "string"}
NUMBER_AS_TEXT = {"type": "string", "pattern": r"^[-+]?[0-9.]+e[-+]?[0-9]+$"}
"""YAML 1.1 reads 1e-3 and 3e6 as text."""
IMPORT_PATH = {"type": "string", "pattern": "[.:]"}


def any_of(*choices: Schema) -> Schema:
    return {"anyOf": list(choices)}


def reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def mapping(properties: dict[str, Schema], *, others: Schema | bool = False) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": others}


def of_type(annotation: Any) -> Schema:
    if dataclasses.is_dataclass(annotation):
        return any_of(mapping(fields_of(annotation)), NULL)
    if get_origin(annotation) is list and dataclasses.is_dataclass(get_args(annotation)[0]):
        return {"type": "array", "items": of_type(get_args(annotation)[0])}
    schema = TypeAdapter(annotation).json_schema()
    types = {choice.get("type") for choice in schema.get("anyOf", [schema])}
    return any_of(schema, NUMBER_AS_TEXT) if types & {"integer", "number"} else schema


def fields_of(model: type, **narrower: Schema) -> dict[str, Schema]:
    """The schema of each field of a dataclass. `narrower` are those of fields whose types say too little."""
    defaults = defaults_of([model])
    properties = {}
    for name, text in field_docstrings(model).items():
        schema = narrower.get(name) or of_type(hints_of(model)[name])
        properties[name] = schema | {"description": text}
        if isinstance(defaults.get(name), str | int | float):
            properties[name]["default"] = defaults[name]
    return properties


def options_of(paths: Iterable[str]) -> dict[str, Schema]:
    """The keyword-only parameters of these functions. Their types differ from one to the next, so any will do."""
    signatures = [inspect.signature(find(path)) for path in paths]
    parameters = [parameter for signature in signatures for parameter in signature.parameters.values()]
    return {parameter.name: {} for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY}


def entry(names: Iterable[str], options: dict[str, Schema]) -> Schema:
    """A name, or a mapping with a name and options. A user's own may have any options."""
    name = any_of({"enum": list(dict.fromkeys(names))}, IMPORT_PATH)
    return any_of(name, mapping({"name": name, "label": {}, **options}, others=True))


def list_of(item: Schema) -> Schema:
    return {"type": ["array", "null"], "items": item}


def data_entry() -> Schema:
    study = fields_of(StudySettings, split=reference("split"))
    shared = {"label": {}, "split": study["split"], "metric": study["metric"]}
    table = fields_of(TableSource)
    name = {"enum": list(BUILT_IN)}
    return any_of(
        name,
        mapping({"name": name, "task": table["task"], **shared}) | {"required": ["name"]},
        mapping(table | shared) | {"required": ["path"]},
        mapping(fields_of(GymSource) | shared) | {"required": ["gym"]},
    )


def config_entry() -> Schema:
    """A user's own search may have any settings."""
    properties = fields_of(ConfigExtras, fitness=reference("fitness"), ensembling=reference("ensembling"))
    for model in all_models():
        properties |= fields_of(model, search=any_of(entry(SEARCHES, {}), NULL))
    has_own_search = {"properties": {"search": any_of(IMPORT_PATH, {"type": "object"})}, "required": ["search"]}
    only_ours = {"propertyNames": {"enum": list(properties)}}
    return any_of(mapping(properties, others=True) | {"if": has_own_search, "else": only_ours}, NULL)


def study_entry() -> Schema:
    """No key is required, since Snakemake merges a file into config.yaml."""
    tasks = (Classification, Regression, Control)
    agents = entry([name for task in tasks for name in task.agent_sets], {"members": {}, "predictions": {}})
    baseline = entry([name for task in tasks for name in task.baselines], {"predictions": TEXT})
    properties = fields_of(
        StudySettings,
        data=any_of(reference("data"), {"type": "array", "items": reference("data")}),
        split=reference("split"),
        fitness=reference("fitness"),
        agents=list_of(agents),
        configs=mapping({}, others=reference("config")),
        ensembling=reference("ensembling"),
        baselines=list_of(baseline),
        sweep=of_type(Sweep),
    )
    return mapping(properties)


def schema_text() -> str:
    top = fields_of(Configuration, studies=mapping({}, others=reference("study")))
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "evoensemble",
        "description": "The workflow's settings. `python -m docs.make_schema` makes this file from the code.",
        **mapping(top),
        "definitions": {
            "study": study_entry(),
            "data": data_entry(),
            "split": of_type(Split),
            "config": config_entry(),
            "fitness": list_of(entry([*HEURISTICS, *TEAM_METHODS], options_of(HEURISTICS.values()))),
            "ensembling": list_of(entry(ALGORITHMS, options_of(ALGORITHMS.values()) | fields_of(Sizing))),
        },
    }
    return json.dumps(schema, indent=1, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    SCHEMA.write_text(schema_text(), encoding="utf-8")
