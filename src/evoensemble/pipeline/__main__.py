"""`python -m evoensemble.pipeline STAGE THREADS MINUTES LOG SETTINGS [INPUT ...] -- OUTPUT ...`: one job, afresh."""

import sys

from evoensemble.pipeline.runner import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
