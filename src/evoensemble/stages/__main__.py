"""`python -m evoensemble.stages STAGE THREADS MINUTES SETTINGS [INPUT ...] -- OUTPUT ...`: one job, started afresh."""

import sys

from evoensemble.stages.runner import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
