"""A stock neat-python configuration file, as our settings."""

import configparser
import re
from pathlib import Path
from typing import Any, get_args

from evoensemble.search.neat.settings import Activation
from evoensemble.utils.errors import UserError

TRUE = {"true", "1", "yes", "on"}
FALSE = {"false", "0", "no", "off"}
SPARSE_START = r"unconnected|partial\w*\s+(?P<fraction>\d*\.?\d+)"
RENAMED = {
    "pop_size": ["population"],
    "activation_default": ["hidden_activation", "output_activation"],
    "conn_add_prob": ["add_connection_rate"],
    "node_add_prob": ["add_node_rate"],
    "conn_delete_prob": ["delete_connection_rate"],
    "node_delete_prob": ["delete_node_rate"],
    "activation_mutate_rate": ["activation_mutation_rate"],
    "weight_mutate_power": ["perturbation_scale"],
    "weight_init_stdev": ["initial_weight_scale"],
    "compatibility_disjoint_coefficient": ["disjoint_coefficient", "excess_coefficient"],
    "compatibility_excess_coefficient": ["excess_coefficient"],
    "compatibility_weight_coefficient": ["weight_coefficient"],
    "compatibility_threshold": ["speciation_threshold"],
    "max_stagnation": ["stagnation"],
    "elitism": ["elitism"],
    "survival_threshold": ["survival_fraction"],
}
"""neat-python's keys, with the settings that take their values."""
ALWAYS = {
    "feed_forward": TRUE,
    "fitness_criterion": {"max"},
    "species_fitness_func": {"max"},
    "initial_connection": {"full", "full_direct", "full_nodirect"},
    "aggregation_default": {"sum"},
    "aggregation_options": {"sum"},
    "enabled_default": {"true"},
    "compatibility_excess_coefficient": {"auto"},
    "num_hidden": {"0"},
    "weight_init_mean": {"0"},
    "bias_init_mean": {"0"},
    "aggregation_mutate_rate": {"0"},
    "enabled_mutate_rate": {"0"},
    "response_init_stdev": {"0"},
    "response_mutate_rate": {"0"},
    "response_replace_rate": {"0"},
    "response_mutate_power": {"0"},
    "response_init_mean": {"1"},
    "species_elitism": {"1"},
    "min_species_size": {"2"},
}
"""Values that describe what our engine does in any case."""


def read_neat_config(path: str) -> tuple[dict[str, Any], str]:
    """The settings, not yet checked, and a note that names each key which has no counterpart."""
    # Each step takes the keys that it translates out of `unused`.
    unused = {
        key: value
        for key, value in _read_keys(path).items()
        if value.lower().removesuffix(".0") not in ALWAYS.get(key, ())
    }
    settings: dict[str, Any] = {"normalise_distance": True}  # as neat-python's distance is
    if "feed_forward" in unused:
        if unused.pop("feed_forward").lower() not in FALSE:
            raise UserError(f"{path}: feed_forward is neither True nor False. Write one of them, without quotes.")
        settings["recurrent"] = True
    for key, names in RENAMED.items():
        if key in unused:
            settings |= dict.fromkeys(names, unused.pop(key))
    settings |= _take_activation_options(unused)
    settings |= _take_initial_connection(unused)
    settings |= _take_weight_mutation(unused, path)
    if not unused:
        return settings, ""
    listing = ", ".join(f"{key} = {value}" for key, value in unused.items())
    return settings, f"{path}: these keys have no counterpart and are not used: {listing}."


def _read_keys(path: str) -> dict[str, str]:
    """The keys of all sections, with their values."""
    parser = configparser.ConfigParser(inline_comment_prefixes="#", interpolation=None)
    try:
        raw = Path(path).read_bytes()
        text = raw.decode("utf-16" if b"\0" in raw else "utf-8-sig", "replace")
        parser.read_file(text.splitlines(), path)
    except (OSError, configparser.Error) as error:
        reason = " ".join(str(error).split())
        raise UserError(f"Cannot read {path}: {reason}. Name a neat-python configuration file.") from None
    keys = {key: value for section in parser.values() for key, value in section.items()}
    if "pop_size" not in keys:
        raise UserError(f"{path} has no pop_size, so it is not a neat-python configuration file. Check the path.")
    return keys


def _take_activation_options(unused: dict[str, str]) -> dict[str, Any]:
    options = unused.pop("activation_options", "").split()
    known = [name for name in options if name in get_args(Activation)]
    if unknown := [name for name in options if name not in known]:
        unused["activation_options"] = " ".join(unknown)
    return {"activation_options": known} if known else {}


def _take_initial_connection(unused: dict[str, str]) -> dict[str, Any]:
    sparse = re.fullmatch(SPARSE_START, unused.get("initial_connection", ""))
    if not sparse:
        return {}
    del unused["initial_connection"]
    fraction = float(sparse["fraction"] or 0)
    return {"initial_connections": fraction if fraction > 0 else 0}  # as a fraction, 0.0 is refused


def _take_weight_mutation(unused: dict[str, str], path: str) -> dict[str, Any]:
    """neat-python perturbs or redraws each weight of every child, with a chance for each."""
    if "weight_mutate_rate" not in unused:
        return {}
    try:
        perturbed = float(unused.pop("weight_mutate_rate"))
        redrawn = float(unused.pop("weight_replace_rate", 0))
    except ValueError as error:
        raise UserError(
            f"{path}: a weight_mutate_rate or weight_replace_rate is not a number ({error}). Correct it."
        ) from None
    changed = perturbed + redrawn
    if changed == 0:
        return {"weight_mutation_rate": 0.0}
    return {
        "weight_mutation_rate": 1.0,
        "mutated_weight_fraction": min(1.0, changed),
        "perturbation_rate": perturbed / changed,
    }
