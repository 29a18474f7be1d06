"""The API for event reports and temperature records. Their makers are loaded on first use."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import AwareDatetime

from farmfork_cloud.api.common import Caller
from farmfork_cloud.apps.fridges.proof.views import EventResult, Probe
from farmfork_protocols.base import to_ms

router = APIRouter(tags=["reports"])


@router.get("/sheds/{shed_id}/report")
def get_report(session: Caller, shed_id: str) -> EventResult:
    from farmfork_cloud.apps.fridges.proof.event import event_report

    return event_report(session, shed_id).result


@router.get("/sheds/{shed_id}/report.html", response_class=HTMLResponse)
def get_report_as_html(session: Caller, shed_id: str) -> str:
    from farmfork_cloud.apps.fridges.proof import event, event_files

    return event_files.event_html(event.event_report(session, shed_id))


@router.get("/sheds/{shed_id}/report.csv", response_class=StreamingResponse)
def get_report_as_csv(session: Caller, shed_id: str) -> StreamingResponse:
    from farmfork_cloud.apps.fridges.proof import event, event_files

    return StreamingResponse(
        event_files.event_csv(event.event_report(session, shed_id)), media_type="text/csv"
    )


@router.get("/devices/{device}/temperatures.html", response_class=HTMLResponse)
def get_temperatures_as_html(
    session: Caller,
    device: str,
    start: AwareDatetime,
    end: AwareDatetime,
    limit_c: float | None = None,
    probe: Probe | None = None,
) -> str:
    from farmfork_cloud.apps.fridges.proof import temperature_files, temperatures

    record = temperatures.temperature_record(
        session, device, to_ms(start), to_ms(end), limit_c=limit_c, probe=probe
    )
    return temperature_files.temperatures_html(record)


@router.get("/devices/{device}/temperatures.csv", response_class=StreamingResponse)
def get_temperatures_as_csv(
    session: Caller,
    device: str,
    start: AwareDatetime,
    end: AwareDatetime,
    limit_c: float | None = None,
    probe: Probe | None = None,
) -> StreamingResponse:
    from farmfork_cloud.apps.fridges.proof import temperature_files, temperatures

    record = temperatures.temperature_record(
        session, device, to_ms(start), to_ms(end), limit_c=limit_c, probe=probe
    )
    return StreamingResponse(temperature_files.temperatures_csv(record), media_type="text/csv")
