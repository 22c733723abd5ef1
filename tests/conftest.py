import signal
from pathlib import Path

import geopandas as gpd
import pytest
from hypothesis import HealthCheck, settings

import kriging as kg
from kriging import core

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile(
    "long", settings.get_profile("seeded"), derandomize=False, max_examples=15_000
)
settings.load_profile("seeded")


@pytest.fixture(params=core.INSTRUCTION_SETS)
def every_variant(request, monkeypatch):
    """Runs a test on each build of the core that this processor can run."""
    monkeypatch.setattr(core, "native", core.variant(request.param))


@pytest.fixture(scope="session")
def data():
    return Path(__file__).parents[1] / "data"


@pytest.fixture
def meuse(data):
    return gpd.read_file(data / "meuse.gpkg")


@pytest.fixture
def zinc(meuse):
    return kg.fit(meuse, "zinc", kernel=kg.Spherical(130_000, 900) + kg.Nugget(20_000))


@pytest.fixture(autouse=True, scope="session")
def _interruptible():
    """A shell that starts the tests in the background ignores Ctrl-C, which some tests send."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
