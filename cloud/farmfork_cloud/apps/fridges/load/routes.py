"""The API for sites' supplies and load forecasts."""

from fastapi import APIRouter

from farmfork_cloud.api.common import Caller
from farmfork_cloud.apps.fridges.load.supply import Supply, SupplySettings, find_site, set_supply, supply_of
from farmfork_cloud.apps.fridges.load.views import Forecast

router = APIRouter(prefix="/sites/{site}", tags=["load"])


@router.get("/supply")
def get_supply(session: Caller, site: str) -> Supply:
    return supply_of(session, find_site(session, site))


@router.put("/supply")
def put_supply(session: Caller, site: str, settings: SupplySettings) -> Supply:
    return set_supply(session, site, settings)


@router.get("/forecast")
def get_forecast(session: Caller, site: str, hours: float = 24) -> Forecast:
    """Half-hourly load if nothing is shed, with a band that 95% of half-hours should stay under."""
    from farmfork_cloud.apps.fridges.load.forecast import site_forecast

    return site_forecast(session, site, hours)
