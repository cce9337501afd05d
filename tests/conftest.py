import os

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")  # the tests themselves run in parallel

from pathlib import Path  # noqa: E402

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def samples():
    """Small files in each released format. They are never rewritten: every later release must open them."""
    return Path(__file__).parent / "samples"


def pytest_collection_modifyitems(items):
    """The workflow's slow tests go first, so that parallel workers finish together."""
    items.sort(key=lambda item: item.path.parent.name != "workflow")
