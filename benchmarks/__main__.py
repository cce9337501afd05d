"""`python -m benchmarks [TOPIC ...]`. Peers are measured in the same run, and everything is held to one thread."""

import os
import sys
from importlib import import_module

from evoensemble.pipeline.launcher import ONE_THREAD

TOPICS = (
    "predicting",
    "reading",
    "threads",
    "compiling",
    "scaling",
    "generation",
    "evolution",
    "limits",
    "control",
    "pendulum",
    "lander",
    "ensembling",
    "combiners",
    "workflow",
    "error_rates",
)


if __name__ == "__main__":
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    if unknown := set(sys.argv[1:]) - set(TOPICS):
        sys.exit(f"Unknown topic {unknown.pop()!r}. Choose from: {', '.join(TOPICS)}.")
    for topic in sys.argv[1:] or TOPICS:
        print(f"\n{topic}", flush=True)
        for result in import_module(f"benchmarks.{topic}").measure():
            print(f"  {result}", flush=True)
