"""NEAT members as formulas, in the names and units of the user's columns."""

import json
import math
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from evoensemble.data.preprocessing import Preprocessing
from evoensemble.data.targets import Numbers
from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.members import NeatMembers
from evoensemble.members.neat.wiring import Wiring
from evoensemble.models.table import TableModel

FACTORS = {"tanh": 2.5, "sigmoid": 5.0, "gauss": math.sqrt(5), "sin": 5.0, "softplus": 5.0}
"""neat-python's scale factors. They go into the weights, so that a printed function is the usual one."""
RENAMED = {"sin": "wave", "log": "floored_log"}
DEFINITIONS = {
    "sigmoid": "1 / (1 + exp(-z))",
    "relu": "max(z, 0)",
    "clamped": "clip(z, -1, 1)",
    "gauss": "exp(-z*z)",
    "wave": "sin(clip(z, -60, 60))",
    "hat": "max(1 - abs(z), 0)",
    "elu": "max(z, 0) + exp(min(z, 0)) - 1",
    "lelu": "max(z, 0.005*z)",
    "selu": "1.050701*max(z, 0) + 1.758099*(exp(min(z, 0)) - 1)",
    "softplus": "log(1 + exp(min(z, 60))) / 5",
    "inv": "1 / z",
    "floored_log": "log(max(z, 1e-7))",
    "square": "z*z",
    "cube": "z*z*z",
}
UNITS = {"date": "a date in days since 1970", "time": "a time in seconds"}
VOTES = {
    "sum": "Add up the members' scores for each class, each times its weight. The softmax gives the probabilities.",
    "mean": "Take the weighted mean of the members' scores for each class. The softmax gives the probabilities.",
    "total": "The prediction is the sum of the members.",
    "average": "The prediction is the weighted mean of the members.",
}
FAR = 10
"""Standard deviations from 0, beyond which a column's centre is written out, since digits would cancel."""


class Term(NamedTuple):
    """A value, which is `shift + factor * text`."""

    text: str
    factor: float = 1.0
    shift: float = 0.0


def formulas(model: TableModel) -> Iterator[str]:
    """Lines of text. There are none for other members than NEAT's."""
    if not isinstance(members := model.members, NeatMembers):
        return
    is_plain = (model.combiner.kind, model.combiner.ballots) == ("vote", "auto")
    yield VOTES[members.vote] if is_plain else "The combiner takes these outputs of the members."
    units = model.encoding
    if isinstance(units, Numbers) and units.floor is not None:
        yield f"A prediction below {units.floor:g} is raised to {units.floor:g}."
    kinds = {column.kind for column in model.preprocessing.schema.used}
    counted = ["true counts as 1 and false as 0", *(unit for kind, unit in UNITS.items() if kind in kinds)]
    yield f"A column stands in `backticks`; {', '.join(counted)}, and a gap as in the table above."
    if any(step.get("fills_beyond") for step in model.preprocessing.steps.values()):
        yield "inside(z, low, high, usual) = z + (usual - z) * (z != clip(z, low, high))"
    used = sorted({RENAMED.get(NAMES[number], NAMES[number]) for number in members.wiring.activations})
    yield from (f"{name}(z) = {DEFINITIONS[name]}" for name in used if name in DEFINITIONS)
    inputs = [Term("", 0, 1), *_inputs(model.preprocessing)]
    for place, weight in enumerate(model.combiner.weights):
        yield ""
        yield f"Member {place + 1}" + f", with the weight {weight:.6g}" * bool(weight != 1)
        if isinstance(units, Numbers):
            has_centre = members.vote == "average" or not place
            outputs = [Term(_column(model.target), units.spread, units.centre * has_centre)]
        else:
            outputs = [Term(f"score[{_quoted(name)}]") for name in model.output_names]
        yield from (f"  {line}" for line in _network(members.wiring, place, inputs, outputs))


def _network(wiring: Wiring, genome: int, inputs: list[Term], outputs: list[Term]) -> Iterator[str]:
    """A node gets a line of its own unless it only feeds one output."""
    nodes, starts = range(*wiring.node_starts[genome : genome + 2]), wiring.link_starts
    links = {node: slice(starts[node], starts[node + 1]) for node in nodes}
    shown = dict(enumerate(outputs, len(inputs)))
    uses: Counter[int] = Counter()
    for node in reversed(nodes):
        if (slot := wiring.slots[node]) in shown or uses[slot]:
            uses.update(wiring.sources[links[node]].tolist() * (1 if slot in shown else 2))
    values, results, named = dict(enumerate(inputs)), {}, 0
    for node in nodes:
        if (slot := int(wiring.slots[node])) not in shown and not uses[slot]:
            continue
        terms = [
            (float(weight), values[source])
            for weight, source in zip(wiring.weights[links[node]], wiring.sources[links[node]].tolist(), strict=True)
        ]
        if (name := NAMES[wiring.activations[node]]) != "identity":
            terms = [(1.0, Term(f"{RENAMED.get(name, name)}({_sum(terms, FACTORS.get(name, 1.0))})"))]
        if slot in shown:
            results[slot] = f"{shown[slot].text} = {_sum(terms, *shown[slot][1:])}"
        if uses[slot] > 1:
            named += 1
            values[slot] = Term(f"n{named}")
            yield f"n{named} = {_sum(terms)}"
        else:
            values[slot] = Term(f"({_sum(terms)})") if name == "identity" else terms[0][1]
    yield from (results[slot] for slot in shown)


def _sum(terms: list[tuple[float, Term]], factor: float = 1.0, shift: float = 0.0) -> str:
    constant = shift + factor * sum(weight * term.shift for weight, term in terms)
    parts = [f"{constant:+.{6 + (abs(shift) > FAR * factor) * 10}g}"] * bool(constant)
    for weight, term in terms:
        if number := factor * weight * term.factor:
            parts.append(f"+{term.text}" if number == 1 else f"{number:+.6g}*{term.text}")
    text = " ".join(f"{part[0]} {part[1:]}" for part in parts)
    return "-" + text[2:] if text.startswith("-") else text[2:] or "0"


def _inputs(preprocessing: Preprocessing) -> Iterator[Term]:
    for name, step in preprocessing.steps.items():
        text, gap = _column(name), Term(f"missing({_column(name)})")
        if "levels" in step:
            yield from (Term(f"({text} == {_quoted(level)})") if level else gap for level in step["levels"])
            continue
        if step.get("fills_beyond"):
            text = "inside({}, {:.15g}, {:.15g}, {:.15g})".format(text, *step["bounds"], step["fill"])
        elif "bounds" in step:
            text = "clip({}, {:.15g}, {:.15g})".format(text, *step["bounds"])
        centre, spread = step["centre"], step["spread"]
        origin = round(centre, -math.floor(math.log10(spread))) if abs(centre) > FAR * spread else 0
        text = f"({text} {'-' if origin > 0 else '+'} {abs(origin):.15g})" if origin else text
        yield from [Term(text, 1 / spread, (origin - centre) / spread), gap][: 1 + step["flag"]]


def _column(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
