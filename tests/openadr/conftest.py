from contextlib import closing
from types import SimpleNamespace

import pytest

from farmfork_cloud.apps.fridges.load import forecast
from farmfork_cloud.operations import devices, sites
from tests.openadr.rig import Rig
from tests.openadr.vtn import Vtn


@pytest.fixture
def vtn(world):
    with closing(Vtn(world)) as vtn:
        yield vtn
    assert vtn.violations == []


@pytest.fixture
def rig(world, vtn):
    for site in ("leeds", "dover"):
        sites.set_site(world.session, site)
        sites.ensure_gateway(world.session, site, site)
        devices.add_device(world.session, f"{site}-case", "fridge", site)
        devices.enrol_device(world.session, f"{site}-case", {"limit_c": 8})
    rig = Rig(world, vtn)
    rig.connect(check=False)
    yield rig
    rig.ven.close()


@pytest.fixture
def load(monkeypatch):
    """A forecast of 100 kW a site, until a test says otherwise."""
    load = SimpleNamespace(site_kw=lambda time_ms: 100)

    def forecast_load(session, site, until_ms):
        times_ms = range(session.now_ms() // 1_800_000 * 1_800_000, until_ms, 1_800_000)
        rows = [SimpleNamespace(time_ms=time_ms, kw=load.site_kw(time_ms)) for time_ms in times_ms]
        return SimpleNamespace(half_hours=rows) if rows[0].kw else None

    monkeypatch.setattr(forecast, "forecast_load", forecast_load)
    return load
