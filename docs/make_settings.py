"""Writes docs/settings.md from the settings' own descriptions: `python docs/make_settings.py`."""

import ast
import dataclasses
import inspect
import json
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from evoensemble.config.claims import Claim, Side
from evoensemble.config.entries import Sizing
from evoensemble.config.presentation import Presentation, Published
from evoensemble.config.presets import PRESETS, TASK_PRESETS
from evoensemble.config.recipes import ConfigExtras
from evoensemble.config.studies import Configuration, StudySettings
from evoensemble.config.sweeps import Sweep
from evoensemble.data.sources import Split, TableSource
from evoensemble.tasks.classification.kind import Classification
from evoensemble.tasks.control.settings import SHAPINGS, GymSource
from evoensemble.tasks.regression.kind import Regression
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS, TEAM_METHODS
from evoensemble.utils.checking import hints_of
from evoensemble.utils.plugins import find
from evoensemble.utils.settings import all_models

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """# Settings

`python docs/make_settings.py` makes this page from the code. [Methods](methods.md) has the definitions.

Settings go in `config.yaml`, in a file named with `--configfile`, or after `--config`. Snakemake merges your file into
`config.yaml` key by key and replaces lists, so give your study a new name and list it under `run`. Paths start from
the working directory. An entry of `fitness`, `ensembling`, `agents` or `baselines` is a name, or a mapping with `name`,
options and, to tell two apart, a `label`. A setting that no part of a trial reads gets a warning, and has no effect.
"""
SECTIONS = {
    "The top level": [Configuration],
    "A study": [StudySettings],
    "`data`: a table": [TableSource],
    "`data`: a control task": [GymSource],
    "`split`": [Split],
    "A config": [ConfigExtras],
    **{f"A config: {inspect.getdoc(model)[0].lower()}{inspect.getdoc(model)[1:-1]}": [model] for model in all_models()},
    "Any entry of `ensembling`": [Sizing],
    "`sweep`": [Sweep],
    "`show`": [Presentation],
    "An entry of `show.published`": [Published],
    "An entry of `claims`": [Claim],
    "A claim's `first` and `second`": [Side],
}


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def choices(annotation: Any) -> str:
    while get_origin(annotation) in (Annotated, list, Union):
        annotation = get_args(annotation)[0]
    return " or ".join(f"`{choice}`" for choice in get_args(annotation)) if get_origin(annotation) is Literal else ""


def field_rows(cls: Any) -> list[str]:
    rows, fields = [], {field.name: field for field in dataclasses.fields(cls)}
    for owner in filter(dataclasses.is_dataclass, cls.__mro__):
        for node, after in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
            if isinstance(node, ast.AnnAssign):
                field, text = fields[node.target.id], " ".join(after.value.value.split())
                default = field.default if field.default_factory is dataclasses.MISSING else field.default_factory()
                shown = (
                    "required"
                    if default is dataclasses.MISSING
                    else ""
                    if default is None or dataclasses.is_dataclass(default)
                    else f"`{json.dumps(default)}`"
                )
                valid = choices(hints_of(cls)[field.name])
                rows.append(f"| `{field.name}` | {shown} | {text}{f' Takes {valid}.' * bool(valid)} |")
    return rows


def function_rows(table: dict[str, str]) -> list[str]:
    rows = []
    for name, function in ((name, find(path)) for name, path in table.items()):
        options = [own for own in inspect.signature(function).parameters.values() if own.kind is own.KEYWORD_ONLY]
        shown = [
            f"`{own.name}: {json.dumps(own.default)}`" + f" ({choices(own.annotation)})" * bool(choices(own.annotation))
            for own in options
        ]
        rows.append(f"| `{name}` | {', '.join(shown)} | {' '.join(function.__doc__.split())} |")
    return rows


def page() -> str:
    lines = [INTRODUCTION]
    for title, classes in SECTIONS.items():
        lines += [
            f"## {title}\n",
            "| Key | Default | Meaning |\n|---|---|---|",
            *(row for cls in classes for row in field_rows(cls)),
            "",
        ]
    notes = {
        "fitness": f"Team evolution is named here too: {listed(TEAM_METHODS)}.",
        "ensembling": "`dbrr` also takes a list of `thresholds`, which gives the labels `dbrr_1`, `dbrr_2` and so on.",
        "shaping": "",
    }
    for (title, note), table in zip(notes.items(), (HEURISTICS, ALGORITHMS, SHAPINGS), strict=True):
        lines += [
            f"## Names for `{title}`\n",
            "| Name | Options and defaults | Meaning |\n|---|---|---|",
            *function_rows(table),
        ]
        lines.append(f"\nOr [your own](extending.md) `module:function`. {note}".rstrip() + "\n")
    lines += [
        "## Names for `agents` and `baselines`\n",
        f"- `agents`: {listed(Classification.agent_sets)}. The last three take `members: 25`. Or",
        "  `{label, classifiers: [...]}` with import paths, or `{label, predictions: [FILE, ...]}`.",
        f"- `baselines`: {listed(Classification.baselines)}, or `random_policy` for a control task. Or a",
        "  classifier's import path, or `{label, predictions: FILE}`.",
        f"- For regression, `agents` are {listed(Regression.agent_sets)}, or `{{label, regressors: [...]}}`.",
        f"  `baselines` are {listed(Regression.baselines)}, or a regressor's import path. Both take predictions too.",
        "- An estimator's parameters stand beside its name: `{name: sklearn.svm.SVC, C: 2}`.\n",
        "## The presets\n",
        "`classic` is the defaults above.",
    ]
    presets = {f"`{name}`": preset for name, preset in PRESETS.items() if name != "classic"}
    presets |= {f"For {task}, `{name}`": preset for (task, name), preset in TASK_PRESETS.items()}
    for title, preset in presets.items():
        lines.append(f"\n{title} changes these:\n")
        lines += [f"- `{key}`: `{json.dumps(value)}`" for key, value in vars(preset).items()]
    return "\n".join(lines).replace("`settings`: ", "config: ") + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
