"""One training job: read the stored series, train, and deploy the result if it beats the running model."""

import os
import pkgutil
import sys
import threading
from typing import TYPE_CHECKING

from pydantic import BaseModel

from farmfork_cloud.apps import cloud_app
from farmfork_cloud.operations import models
from farmfork_cloud.operations.session import Session
from farmfork_cloud.records import Device, TrainingJob
from farmfork_cloud.settings import StoreSettings
from farmfork_cloud.stores.records import scan, update
from farmfork_cloud.stores.series import pages
from farmfork_protocols.errors import InputError, Unavailable

if TYPE_CHECKING:
    from farmfork_models.history import History

_DAY_MS = 86_400_000


class Assignment(BaseModel):
    job: str
    stores: StoreSettings


def run(session: Session, job: TrainingJob) -> dict[str, object]:
    """Returns what to write into the job's record."""
    from farmfork_models.history import History

    app, series, histories = cloud_app(job.app), session.stores.series, []
    for device in scan(session.records, Device):
        if device.device_kind in app.kinds and (latest := series.latest(device.id)):
            start_ms = max(time_ms for time_ms, _ in latest.values()) - job.days * _DAY_MS
            histories.append(
                History.from_blocks(
                    device.id, pages(series, device.id, start_ms=start_ms), device.settings or {}
                )
            )
    outcome = _train(session, job, histories) if job.train else {"message": ""}
    remarks = [pkgutil.resolve_name(name)(session, histories) for name in app.analyses]
    return outcome | {"state": "done", "message": " ".join([str(outcome["message"]), *remarks]).strip()}


def _train(session: Session, job: TrainingJob, histories: "list[History]") -> dict[str, object]:
    from farmfork_models.bundle import Bundle
    from farmfork_models.registry import trainer

    if not histories:
        raise InputError(f"No device of the {job.app} application has any readings yet.")
    running = models.estate_model(session, job.app)
    previous = Bundle(models.bundle_bytes(session, running)) if running else None
    data = (
        f"{sum(len(history.time_ms) for history in histories):,} stored readings of {len(histories)} devices"
    )
    trained = trainer(job.app).train(histories, data=data, previous=previous, quick=job.quick)
    model = models.add_model(session, trained.bundle.data)
    # Someone may have deployed by hand meanwhile, and the comparison was not with their model.
    deployed = (
        job.deploy
        and trained.better
        and not trained.held_back
        and models.estate_model(session, job.app) == running
    )
    if deployed:
        models.deploy(session, model.id)
    verdict = (
        "It beat the running model on held-out time."
        if trained.better
        else "It did not beat the running model."
    )
    if trained.held_back:
        verdict += f" It is not deployed: {trained.held_back}"
    return {"model": model.id, "previous": running, "deployed": deployed, "message": verdict}


def _leave_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    assignment = Assignment.model_validate_json(sys.stdin.readline())
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    if os.name == "posix":
        os.nice(5)
    with assignment.stores.open() as stores:
        session = Session(stores, assignment.stores.clock, f"training job {assignment.job}", "admin")
        try:
            outcome = run(session, session.need(TrainingJob, assignment.job))
        except (InputError, Unavailable) as error:
            outcome = {"state": "failed", "message": str(error)}
        update(stores.records, TrainingJob, assignment.job, lambda job: vars(job).update(outcome))


if __name__ == "__main__":
    main()
