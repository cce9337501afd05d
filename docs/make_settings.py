"""Writes docs/reference/settings.md from the settings' own descriptions: `python docs/make_settings.py`."""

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
from evoensemble.tasks.control.settings import SHAPINGS, GymSource
from evoensemble.tasks.tables.kinds import Classification, Regression
from evoensemble.utils.catalogue import ALGORITHMS, HEURISTICS, TEAM_METHODS
from evoensemble.utils.checking import hints_of
from evoensemble.utils.plugins import find
from evoensemble.utils.settings import all_models, defaults_of

PAGE = Path(__file__).parent / "reference" / "settings.md"
INTRODUCTION = """# Settings

Settings go in `config.yaml`, in a file named with `--configfile`, or after `--config`. Snakemake merges your file into
`config.yaml` key by key, so give your study a new name and list it under `run`. Paths start from the working directory.
An entry of `fitness`, `ensembling`, `agents` or `baselines` is a name, or a mapping with `name`, options and a `label`.
A setting that no trial reads gets a warning. `docs/make_settings.py` makes this page from the code.
"""


def title_of(model: type) -> str:
    """From the docstring of a part's settings."""
    summary = inspect.getdoc(model).removesuffix(".")
    return f"A config: {summary[0].lower()}{summary[1:]}"


SECTIONS = {
    "The top level": Configuration,
    "A study": StudySettings,
    "`data`: a table": TableSource,
    "`data`: a control task": GymSource,
    "`split`": Split,
    "A config": ConfigExtras,
    **{title_of(model): model for model in all_models()},
    "Any entry of `ensembling`": Sizing,
    "`sweep`": Sweep,
    "`show`": Presentation,
    "An entry of `show.published`": Published,
    "An entry of `claims`": Claim,
    "A claim's `first` and `second`": Side,
}


def listed(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def choices(annotation: Any) -> str:
    """The values of a `Literal`, wherever it is nested, or else nothing."""
    while get_origin(annotation) in (Annotated, list, Union):
        annotation = get_args(annotation)[0]
    if get_origin(annotation) is not Literal:
        return ""
    return listed(get_args(annotation))


def one_line(text: str) -> str:
    return " ".join(text.split())


def field_docstrings(cls: type) -> dict[str, str]:
    """The text under each field of a dataclass, which only its source holds."""
    texts = {}
    for owner in filter(dataclasses.is_dataclass, cls.__mro__):
        (definition,) = ast.parse(inspect.getsource(owner)).body
        for statement, following in pairwise(definition.body):
            if isinstance(statement, ast.AnnAssign):
                texts[statement.target.id] = one_line(following.value.value)
    return texts


def settings_section(title: str, cls: type) -> list[str]:
    lines = [f"## {title}\n", "| Key | Default | Meaning |", "|---|---|---|"]
    defaults = defaults_of([cls])
    for name, text in field_docstrings(cls).items():
        if name not in defaults:
            default = "required"
        elif defaults[name] is None or dataclasses.is_dataclass(defaults[name]):
            default = ""
        else:
            default = f"`{json.dumps(defaults[name])}`"
        valid = choices(hints_of(cls)[name])
        meaning = f"{text} One of {valid}." if valid else text
        lines.append(f"| `{name}` | {default} | {meaning} |")
    return [*lines, ""]


def option_text(parameter: inspect.Parameter) -> str:
    text = f"`{parameter.name}: {json.dumps(parameter.default)}`"
    valid = choices(parameter.annotation)
    return f"{text} ({valid})" if valid else text


def functions_section(key: str, paths: dict[str, str], note: str = "") -> list[str]:
    lines = [f"## Names for `{key}`\n", "| Name | Options and defaults | Meaning |", "|---|---|---|"]
    for name, path in paths.items():
        function = find(path)
        parameters = inspect.signature(function).parameters.values()
        options = [option_text(parameter) for parameter in parameters if parameter.kind is parameter.KEYWORD_ONLY]
        summary, _, _ = inspect.getdoc(function).partition("\n\n")
        lines.append(f"| `{name}` | {', '.join(options)} | {one_line(summary)} |")
    return [*lines, "", f"Or [your own](../how-to/extend.md) `module:function`. {note}".rstrip(), ""]


def estimators_section() -> list[str]:
    return [
        "## Names for `agents` and `baselines`\n",
        f"- `agents`: {listed(Classification.agent_sets)}. The last three take `members: 25`. Or",
        "  `{label, classifiers: [...]}` with import paths, or `{label, predictions: [FILE, ...]}`.",
        f"- `baselines`: {listed(Classification.baselines)}, or `random_policy` for a control task. Or a",
        "  classifier's import path, or `{label, predictions: FILE}`.",
        f"- For regression, `agents` are {listed(Regression.agent_sets)}, or `{{label, regressors: [...]}}`.",
        f"  `baselines` are {listed(Regression.baselines)}, or a regressor's import path. Both take predictions too.",
        "- An estimator's parameters stand beside its name: `{name: sklearn.svm.SVC, C: 2}`.\n",
    ]


def presets_section() -> list[str]:
    lines = ["## The presets\n", "`classic` is the defaults above."]
    presets = {f"`{name}`": preset for name, preset in PRESETS.items() if name != "classic"}
    presets |= {f"For {task}, `{name}`": preset for (task, name), preset in TASK_PRESETS.items()}
    for title, preset in presets.items():
        lines += [
            f"\n{title} changes these:\n",
            f"- config: `{json.dumps(preset.settings)}`",
            f"- `fitness`: `{json.dumps(preset.fitness)}`",
            f"- `ensembling`: `{json.dumps(preset.ensembling)}`",
        ]
    return lines


def page() -> str:
    lines = [INTRODUCTION]
    for title, cls in SECTIONS.items():
        lines += settings_section(title, cls)
    lines += functions_section("fitness", HEURISTICS, f"Team evolution is named here too: {listed(TEAM_METHODS)}.")
    thresholds = "`dbrr` also takes a list of `thresholds`, which gives the labels `dbrr_1`, `dbrr_2` and so on."
    lines += functions_section("ensembling", ALGORITHMS, thresholds)
    lines += functions_section("shaping", SHAPINGS)
    lines += estimators_section()
    lines += presets_section()
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
