"""A stock neat-python configuration file, as our settings."""

import configparser
import re
from pathlib import Path
from typing import Any, get_args

from evoensemble.search.neat.settings import Activation
from evoensemble.utils.errors import UserError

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
ALWAYS = {
    "feed_forward": {"true", "1", "yes", "on"},
    "fitness_criterion": {"max"},
    "species_fitness_func": {"max"},
    "initial_connection": {"full", "full_direct", "full_nodirect"},
    "aggregation_default": {"sum"},
    "aggregation_options": {"sum"},
    "enabled_default": {"true"},
    "compatibility_excess_coefficient": {"auto"},
    **dict.fromkeys(("num_hidden", "weight_init_mean", "bias_init_mean"), frozenset({"0"})),
    **dict.fromkeys(("aggregation_mutate_rate", "enabled_mutate_rate"), frozenset({"0"})),
    **dict.fromkeys(
        ("response_init_stdev", "response_mutate_rate", "response_replace_rate", "response_mutate_power"),
        frozenset({"0"}),
    ),
    "response_init_mean": {"1"},
    "species_elitism": {"1"},
    "min_species_size": {"2"},
}
"""Values that describe what our engine does in any case."""


def read_neat_config(path: str) -> tuple[dict[str, Any], str]:
    """The settings, and a note that names each key which has no counterpart."""
    parser = configparser.ConfigParser(inline_comment_prefixes="#", interpolation=None)
    try:
        raw = Path(path).read_bytes()
        parser.read_file(raw.decode("utf-16" if b"\0" in raw else "utf-8-sig", "replace").splitlines(), path)
    except (OSError, configparser.Error) as error:
        raise UserError(
            f"Cannot read {path}: {' '.join(str(error).split())}. Name a neat-python configuration file."
        ) from None
    given = {key: value for section in parser.values() for key, value in section.items()}
    if "pop_size" not in given:
        raise UserError(f"{path} has no pop_size, so it is not a neat-python configuration file. Check the path.")
    given = {key: value for key, value in given.items() if value.lower().removesuffix(".0") not in ALWAYS.get(key, ())}
    settings: dict[str, Any] = {"normalise_distance": True}  # as neat-python's distance is
    if "feed_forward" in given:
        if given.pop("feed_forward").lower() not in ("false", "0", "no", "off"):
            raise UserError(f"{path}: feed_forward is neither True nor False. Write one of them, without quotes.")
        settings["recurrent"] = True
    for key, names in RENAMED.items():
        settings |= dict.fromkeys(names, given.pop(key)) if key in given else {}
    options = given.pop("activation_options", "").split()
    if known := [name for name in options if name in get_args(Activation)]:
        settings["activation_options"] = known
    if unknown := [name for name in options if name not in known]:
        given["activation_options"] = " ".join(unknown)
    if sparse := re.fullmatch(r"unconnected|partial\w*\s+(\d*\.?\d+)", given.get("initial_connection", "")):
        settings["initial_connections"] = float(sparse[1] or 0) or 0
        del given["initial_connection"]
    if "weight_mutate_rate" in given:
        try:
            nudged, redrawn = (float(given.pop(key, 0)) for key in ("weight_mutate_rate", "weight_replace_rate"))
        except ValueError as error:
            raise UserError(
                f"{path}: a weight_mutate_rate or weight_replace_rate is not a number ({error}). Mend it."
            ) from None
        settings["weight_mutation_rate"] = float(nudged + redrawn > 0)
        if nudged + redrawn:
            settings |= {
                "mutated_weight_fraction": min(1.0, nudged + redrawn),
                "perturbation_rate": nudged / (nudged + redrawn),
            }
    unused = ", ".join(f"{key} = {value}" for key, value in given.items())
    return settings, f"{path}: these keys have no counterpart and are not used: {unused}." if unused else ""
