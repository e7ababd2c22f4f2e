import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _no_apple_gpu():
    """The tests' tolerances are a CPU's, and a virtual Mac announces a GPU that it cannot use."""
    with pytest.MonkeyPatch.context() as patch:
        if sys.platform == "darwin":
            patch.setattr("torch.backends.mps.is_available", lambda: False)
        yield


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("BCUS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        # CI must never pass on less than the whole suite.
        give_up = pytest.fail if os.environ.get("BCUS_REQUIRE_DATA") else pytest.skip
        give_up(f"no public data at {folder}; point BCUS_DATA at it")
    return folder


@pytest.fixture(scope="session")
def phantom():
    from bcus_zoo.cohorts.phantom import make_phantom

    return make_phantom(24, size=96)


@pytest.fixture(scope="session")
def phantom_split(phantom):
    from bcus_zoo.cohorts.splits import split_cohort

    return split_cohort(phantom, validation=0.2, test=0.2)


@pytest.fixture
def no_network(monkeypatch):
    """Any attempt to fetch starting weights fails the test."""

    def refuse(*args, **kwargs):
        pytest.fail("tried to download weights")

    monkeypatch.setattr("timm.models._builder.load_pretrained", refuse)
    monkeypatch.setattr("torch.hub.load_state_dict_from_url", refuse)
