import pytest
from hypothesis import HealthCheck, settings

from support.cpu import CPU_PATHS, use_cpu_path

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=CPU_PATHS)
def cpu_path(request, monkeypatch):
    """Runs a test on each CPU path, and skips by name those that this machine lacks."""
    use_cpu_path(request.param, monkeypatch)
    return request.param
