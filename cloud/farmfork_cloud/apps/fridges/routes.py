"""The API for offers and shed events."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import AwareDatetime

from farmfork_cloud.api.common import Body, Caller, Listing, Paging, listing
from farmfork_cloud.apps.fridges import offers, sheds
from farmfork_cloud.apps.fridges.offers import ArmRequest, DryRun, FrequencyStatus, Offer
from farmfork_cloud.apps.fridges.records import DURATIONS_MIN, FrequencyPlan, OptOut, Shed
from farmfork_cloud.apps.fridges.sheds import ShedDetail, ShedRequest
from farmfork_protocols.apps.fridges import FridgeState

router = APIRouter(tags=["fridges"])


class OptOutRequest(Body):
    hours: float | None = None


@router.get("/fridges")
def enrolled_fridges(session: Caller) -> dict[str, FridgeState]:
    return offers.fridge_states(session)


@router.get("/offers")
def offer_curve(
    session: Caller,
    minutes: Annotated[list[float] | None, Query(max_length=20)] = None,
    site: Annotated[list[str] | None, Query()] = None,
    start: AwareDatetime | None = None,
    precool: bool = True,
    frequency: bool = False,
) -> list[Offer]:
    return offers.offers(
        session, minutes or DURATIONS_MIN, sites=site or (), start=start, precool=precool, frequency=frequency
    )


@router.post("/sheds", status_code=201)
def start_shed(session: Caller, request: ShedRequest) -> Shed:
    return sheds.start_shed(session, request)


@router.post("/sheds/dry-run")
def dry_run(session: Caller, request: ShedRequest) -> DryRun:
    session.require("operator")
    return offers.dry_run(session, request)


@router.get("/sheds")
def list_sheds(session: Caller, paging: Paging) -> Listing[Shed]:
    return listing(session, Shed, paging, newest_first=True)


@router.post("/sheds/stop")
def stop_everything(session: Caller) -> list[Shed]:
    """Stops every running and scheduled event, and disarms the frequency plan."""
    return sheds.stop_everything(session)


@router.get("/sheds/{shed_id}")
def get_shed(session: Caller, shed_id: str) -> ShedDetail:
    return sheds.shed_detail(session, shed_id)


@router.put("/sheds/{shed_id}")
def change_shed(session: Caller, shed_id: str, request: ShedRequest) -> Shed:
    return sheds.change_shed(session, shed_id, request)


@router.post("/sheds/{shed_id}/stop")
def stop_shed(session: Caller, shed_id: str) -> Shed:
    return sheds.stop_shed(session, shed_id)


@router.get("/frequency-plan")
def get_frequency_plan(session: Caller) -> FrequencyStatus:
    return offers.frequency_status(session)


@router.put("/frequency-plan")
def arm(session: Caller, request: ArmRequest) -> FrequencyPlan:
    return offers.arm(session, request)


@router.delete("/frequency-plan", status_code=204)
def disarm(session: Caller) -> None:
    sheds.disarm(session)


@router.get("/opt-outs")
def list_opt_outs(session: Caller, paging: Paging) -> Listing[OptOut]:
    return listing(session, OptOut, paging)


@router.put("/sites/{site}/opt-out")
def opt_out(session: Caller, site: str, request: OptOutRequest) -> OptOut:
    return offers.opt_out(session, site, request.hours)


@router.delete("/sites/{site}/opt-out", status_code=204)
def opt_in(session: Caller, site: str) -> None:
    offers.opt_in(session, site)
