"""`python -m evoensemble.pipeline STAGE THREADS MINUTES LOG SETTINGS [INPUT ...] -- OUTPUT ...`: one job, afresh."""

import sys

from evoensemble.pipeline.runner import run_job

if __name__ == "__main__":
    sys.exit(run_job(sys.argv[1:]))
