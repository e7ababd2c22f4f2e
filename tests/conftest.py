import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("BCUS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        # CI must never pass on less than the whole suite.
        give_up = pytest.fail if os.environ.get("BCUS_REQUIRE_DATA") else pytest.skip
        give_up(f"no public data at {folder}; point BCUS_DATA at it")
    return folder
