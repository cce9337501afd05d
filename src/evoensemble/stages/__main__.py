"""`python -m evoensemble.stages STAGE THREADS MINUTES SETTINGS [INPUT ...] -- OUTPUT ...`: what every rule runs."""

import sys

from evoensemble.stages.warm import ask_warm_process

if __name__ == "__main__":
    status = ask_warm_process(sys.argv[1:])
    if status is None:
        from evoensemble.stages.runner import main

        status = main(sys.argv[1:])
    sys.exit(status)
