"""`python -m evoensemble.pipeline.stages.download NAME FILE`. It runs locally: nodes may have no network."""

import sys

from evoensemble.data.builtin import download
from evoensemble.utils.errors import UserError

if __name__ == "__main__":
    try:
        download(*sys.argv[1:])
    except UserError as error:
        sys.exit(f"Error: {error}")
