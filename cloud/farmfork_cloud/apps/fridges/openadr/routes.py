"""Routes for the connection to a VTN."""

from fastapi import APIRouter

from farmfork_cloud.api.common import Caller
from farmfork_cloud.apps.fridges.openadr import operations
from farmfork_cloud.apps.fridges.openadr.operations import VenStatus
from farmfork_cloud.apps.fridges.openadr.settings import ConnectRequest, VenSettings

router = APIRouter(tags=["openadr"])


@router.get("/openadr")
def openadr_status(session: Caller) -> VenStatus:
    """The settings, the latest poll, and what became of each event."""
    return operations.status(session)


@router.put("/openadr")
def connect_openadr(session: Caller, request: ConnectRequest) -> VenSettings:
    """Replaces every setting. The secret is never shown again."""
    return operations.connect(session, request)


@router.delete("/openadr", status_code=204)
def disconnect_openadr(session: Caller) -> None:
    """Forgets the secret, and stops the sheds that the VTN asked for."""
    operations.disconnect(session)
