"""The API for fridges made of parts, and for Modbus controllers that are shed."""

from fastapi import APIRouter, Depends

from farmfork_cloud.api.common import Caller
from farmfork_cloud.apps.fridges.hardware import operations
from farmfork_cloud.apps.fridges.hardware.operations import Hardware, Parts

router = APIRouter(tags=["fridges"])


def _admin(session: Caller) -> None:
    session.require("admin")


@router.get("/hardware")
def all_hardware(session: Caller) -> list[Hardware]:
    return operations.all_hardware(session)


@router.get("/hardware/{fridge}")
def get_hardware(session: Caller, fridge: str) -> Hardware:
    return operations.hardware_of(session, fridge)


@router.put("/hardware/{fridge}", dependencies=[Depends(_admin)])
def bind_fridge(session: Caller, fridge: str, parts: Parts) -> Hardware:
    """Adds the fridge if it is new. With other parts than before, it must be proved again."""
    return operations.bind_fridge(session, fridge, parts)


@router.post("/hardware/{fridge}/proof", status_code=202)
def request_proof(session: Caller, fridge: str) -> Hardware:
    """The gateway switches the fridge off for a few minutes, once it is cold enough."""
    return operations.request_proof(session, fridge)
