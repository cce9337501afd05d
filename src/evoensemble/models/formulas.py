"""NEAT members as formulas, in the names and units of the user's columns."""

import itertools
import json
import math
from collections.abc import Iterator, Set
from typing import NamedTuple

from evoensemble.data.preprocessing import ColumnStep, Preprocessing
from evoensemble.data.targets import RegressionTarget
from evoensemble.members.neat.activations import NAMES
from evoensemble.members.neat.members import NeatMembers
from evoensemble.members.neat.wiring import Wiring
from evoensemble.models.table import TableModel

FACTORS = {"tanh": 2.5, "sigmoid": 5.0, "gauss": math.sqrt(5), "sin": 5.0, "softplus": 5.0}
"""neat-python's scale factors. They go into the weights, so that a printed function is the usual one."""
RENAMED = {"sin": "wave", "log": "floored_log"}
"""These clip their argument, so they must not pass for the usual functions."""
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
"""Standard deviations from 0, beyond which a centre is written out in full, since its digits would cancel."""
DIGITS = 6
DIGITS_IF_FAR = 16


class Term(NamedTuple):
    """The value `shift + factor * text`. Keeping the three apart lets a sum fold all constants into its weights."""

    text: str
    factor: float = 1.0
    shift: float = 0.0


BIAS = Term("", factor=0, shift=1)


def formulas(model: TableModel) -> Iterator[str]:
    """Lines of text: a legend, and then each member's formulas. There are none unless the members are NEAT's."""
    members = model.members
    if not isinstance(members, NeatMembers):
        return
    yield from _legend(model, members)
    inputs = [BIAS, *_inputs(model.preprocessing)]
    for member, weight in enumerate(model.combiner.weights):
        heading = f"Member {member + 1}"
        yield ""
        yield heading if weight == 1 else f"{heading}, with the weight {weight:.{DIGITS}g}"
        for line in _network(members.wiring, member, inputs, _outputs(model, member)):
            yield f"  {line}"


def _legend(model: TableModel, members: NeatMembers) -> Iterator[str]:
    is_plain_vote = model.combiner.kind == "vote" and model.combiner.ballots == "auto"
    yield VOTES[members.vote] if is_plain_vote else "The combiner takes these outputs of the members."
    target = model.encoding
    if isinstance(target, RegressionTarget) and target.floor is not None:
        yield f"A prediction below {target.floor:g} is raised to {target.floor:g}."

    kinds = {column.kind for column in model.preprocessing.schema.used}
    units = ["true counts as 1 and false as 0", *(unit for kind, unit in UNITS.items() if kind in kinds)]
    yield f"A column stands in `backticks`; {', '.join(units)}, and a missing value as in the table above."

    if any(step.get("fills_beyond") for step in model.preprocessing.steps.values()):
        yield "inside(z, low, high, usual) = z + (usual - z) * (z != clip(z, low, high))"
    for name in sorted({_shown_name(NAMES[number]) for number in members.wiring.activations}):
        if name in DEFINITIONS:
            yield f"{name}(z) = {DEFINITIONS[name]}"


def _inputs(preprocessing: Preprocessing) -> Iterator[Term]:
    """The networks' inputs, in the order of `Preprocessing.encode`."""
    for name, step in preprocessing.steps.items():
        column = _column(name)
        is_missing = Term(f"missing({column})")
        if "levels" in step:
            for level in step["levels"]:
                yield Term(f"({column} == {_quoted(level)})") if level else is_missing
        else:
            yield _standardised(_bounded(column, step), step["centre"], step["spread"])
            if step["flag"]:
                yield is_missing


def _bounded(column: str, step: ColumnStep) -> str:
    if "bounds" not in step:
        return column
    low, high = step["bounds"]
    if step.get("fills_beyond"):
        return f"inside({column}, {low:.15g}, {high:.15g}, {step['fill']:.15g})"
    return f"clip({column}, {low:.15g}, {high:.15g})"


def _standardised(text: str, centre: float, spread: float) -> Term:
    origin = 0.0
    if abs(centre) > FAR * spread:  # as with years: `(year - 2020)` keeps the digits that matter
        origin = round(centre, -math.floor(math.log10(spread)))
        text = f"({text} {'-' if origin > 0 else '+'} {abs(origin):.15g})"
    return Term(text, factor=1 / spread, shift=(origin - centre) / spread)


def _outputs(model: TableModel, member: int) -> list[Term]:
    """The left-hand side of each of a member's formulas, with the factor and the shift that take it to its units."""
    target = model.encoding
    if not isinstance(target, RegressionTarget):
        return [Term(f"score[{_quoted(name)}]") for name in model.output_names]
    adds_centre = model.members.vote == "average" or member == 0  # a sum must hold it only once
    return [Term(_column(model.target), factor=target.spread, shift=target.centre if adds_centre else 0.0)]


def _network(wiring: Wiring, member: int, inputs: list[Term], outputs: list[Term]) -> Iterator[str]:
    """A line for each hidden node that has a name, and then one for each output."""
    nodes = range(wiring.node_starts[member], wiring.node_starts[member + 1])
    output_in_slot = dict(enumerate(outputs, start=len(inputs)))
    needed, named = _needed_and_named_slots(wiring, nodes, output_in_slot.keys())
    value_in_slot = dict(enumerate(inputs))
    output_lines = {}
    names = (f"n{number}" for number in itertools.count(1))
    for node in nodes:
        slot = int(wiring.slots[node])
        if slot not in needed:
            continue
        links = _links(wiring, node)
        sources = [value_in_slot[source] for source in wiring.sources[links].tolist()]
        terms = list(zip(wiring.weights[links].tolist(), sources, strict=True))
        activation = NAMES[wiring.activations[node]]
        if activation == "identity":
            value = Term(f"({_sum(terms)})")
        else:
            value = Term(f"{_shown_name(activation)}({_sum(terms, FACTORS.get(activation, 1.0))})")
            terms = [(1.0, value)]
        if slot in output_in_slot:
            output = output_in_slot[slot]
            output_lines[slot] = f"{output.text} = {_sum(terms, output.factor, output.shift)}"
        if slot in named:
            value = Term(next(names))
            yield f"{value.text} = {_sum(terms)}"
        value_in_slot[slot] = value
    for slot in output_in_slot:
        yield output_lines[slot]


def _needed_and_named_slots(wiring: Wiring, nodes: range, output_slots: Set[int]) -> tuple[set[int], set[int]]:
    """The slots that lead to an output, and those of them that get a line of their own.

    A node is written in place only if one output alone reads it, so that formulas neither repeat nor nest deeply.
    """
    needed = set(output_slots)
    named = set()
    already_read = set()
    for node in reversed(nodes):
        slot = int(wiring.slots[node])
        if slot not in needed:
            continue
        for source in wiring.sources[_links(wiring, node)].tolist():
            if source in already_read or slot not in output_slots:
                named.add(source)
            already_read.add(source)
            needed.add(source)
    return needed, named


def _links(wiring: Wiring, node: int) -> slice:
    return slice(wiring.link_starts[node], wiring.link_starts[node + 1])


def _sum(terms: list[tuple[float, Term]], factor: float = 1.0, shift: float = 0.0) -> str:
    """The text of `shift + factor * sum(weight * term)`, with one constant and one number for each term."""
    signed_parts = []
    constant = shift + factor * sum(weight * term.shift for weight, term in terms)
    if constant:
        digits = DIGITS_IF_FAR if abs(shift) > FAR * factor else DIGITS
        signed_parts.append(f"{constant:+.{digits}g}")
    for weight, term in terms:
        coefficient = factor * weight * term.factor
        if coefficient == 1:
            signed_parts.append(f"+{term.text}")
        elif coefficient:
            signed_parts.append(f"{coefficient:+.{DIGITS}g}*{term.text}")
    if not signed_parts:
        return "0"
    first, *others = signed_parts
    return " ".join([first.removeprefix("+"), *(f"{part[0]} {part[1:]}" for part in others)])


def _shown_name(activation: str) -> str:
    return RENAMED.get(activation, activation)


def _column(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
