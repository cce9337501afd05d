"""`python -m evoensemble.pipeline --stage STAGE ...`: one job, afresh. `runner.run_job` lists the options."""

import sys

from evoensemble.pipeline.runner import run_job

if __name__ == "__main__":
    sys.exit(run_job(sys.argv[1:]))
