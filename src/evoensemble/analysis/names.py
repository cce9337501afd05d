"""How a config's names are spelled in a paper."""

import re

SPELLINGS = {
    "warmup": "Warm-up",
    "greedy1": "Greedy 1",
    "greedy2": "Greedy 2",
    "oet1": "OET 1",
    "oet2": "OET 2",
    "cma": "CMA-ES",
    "dvote": "DVote",
    "lightgbm": "LightGBM",
    "catboost": "CatBoost",
    "partitioned_oner": "Partitioned 1R",
} | {name: name.upper() for name in ("dbrr", "even", "knora", "neat", "qdo")}


def readable(name: str) -> str:
    """`random_forest` is Random forest. A name with a capital in it is already spelled as someone wanted."""
    if name in SPELLINGS or not re.fullmatch(r"[a-z][a-z\d_]*", name):
        return SPELLINGS.get(name, name)
    return name.replace("_", " ").capitalize()
