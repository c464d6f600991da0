import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=["portable", "avx2", "avx512"])
def cpu_path(request, monkeypatch):
    """Runs a test on each CPU path, as far as this machine has them."""
    monkeypatch.setenv("HORNBEAM_CPU", request.param)
    return request.param
