"""The API for shed events."""

from fastapi import APIRouter

from farmfork_cloud.api.common import Caller, Listing, Paging, listing
from farmfork_cloud.apps.fridges import operations
from farmfork_cloud.apps.fridges.operations import ShedDetail, ShedRequest
from farmfork_cloud.apps.fridges.records import Shed
from farmfork_protocols.apps.fridges import FridgeState

router = APIRouter(tags=["fridges"])


@router.get("/fridges")
def enrolled_fridges(session: Caller) -> dict[str, FridgeState]:
    return operations.fridge_states(session)


@router.post("/sheds", status_code=201)
def start_shed(session: Caller, request: ShedRequest) -> Shed:
    return operations.start_shed(session, request)


@router.get("/sheds")
def list_sheds(session: Caller, paging: Paging) -> Listing[Shed]:
    return listing(session, Shed, paging, newest_first=True)


@router.post("/sheds/stop")
def stop_all_sheds(session: Caller) -> list[Shed]:
    return operations.stop_all_sheds(session)


@router.get("/sheds/{shed_id}")
def get_shed(session: Caller, shed_id: str) -> ShedDetail:
    return operations.shed_detail(session, shed_id)


@router.post("/sheds/{shed_id}/stop")
def stop_shed(session: Caller, shed_id: str) -> Shed:
    return operations.stop_shed(session, shed_id)
