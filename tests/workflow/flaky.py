"""Heuristics that tests steer through files in the workflow folder, so that their code never changes."""

import time
from pathlib import Path


def steady(generation):
    with Path("generations.txt").open("a") as seen:
        seen.write(f"{generation.number}\n")
    while generation.number == 4 and Path("hold").exists():
        time.sleep(0.05)
    return generation.own_fitness()


def brittle(generation):
    if Path("break").exists():
        raise RuntimeError("broken on purpose")
    return generation.own_fitness()
