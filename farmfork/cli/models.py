"""Commands that make, check and deploy models."""

import time as timing
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from farmfork.cli.common import (
    DEFAULT_DATA,
    Data,
    DateOrder,
    Json,
    Mappings,
    TimeColumn,
    UnusedData,
    Zone,
    estate,
    group,
    read_log,
    say,
    show,
    show_rows,
)

if TYPE_CHECKING:
    from farmfork_models.bundle import Bundle
    from farmfork_models.history import History
    from farmfork_models.registry import Progress
    from farmfork_protocols.manifest import Figure
    from farmfork_runtime.tables.logs import Log

app = group()
deployed = group("List, deploy, retrain and roll back the estate's models.")
app.add_typer(deployed, name="model")

App = Annotated[str, typer.Argument(metavar="APP", help="The application: fridges.")]
Inputs = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Logs, one for each device, or folders of them.")
]
Limit = Annotated[
    float | None, typer.Option(metavar="C", help="The temperature limit; default 8, or -15 for a freezer.")
]
Quick = Annotated[bool, typer.Option("--quick", help="Leave out the neural candidates, which take longest.")]
Gateway = Annotated[str, typer.Option(help="Only this gateway.")]
Target = Annotated[str, typer.Option("--device", help="Only this device.")]


def _histories(paths: list[Path], limit: float | None, *options: Any) -> "list[tuple[Path, Log, History]]":
    from farmfork.logs import log_files
    from farmfork_models.history import History

    settings = {} if limit is None else {"limit_c": limit}
    logs = [(name, path, read_log(path, *options)) for name, path in log_files(paths).items()]
    return [(path, log, History(name, log.time_ms, log.columns, settings)) for name, path, log in logs]


def _open_bundle(path: Path) -> "Bundle":
    from farmfork_models.bundle import Bundle
    from farmfork_models.registry import open_predictor
    from farmfork_protocols.errors import InputError

    try:
        return open_predictor(Bundle(path.read_bytes())).bundle
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def _show_figures(figures: "Iterable[Figure]", as_json: bool) -> None:
    if as_json:
        return show_rows((figure.model_dump() for figure in figures), as_json)
    table: dict[str, dict[str, float]] = {}
    for figure in figures:
        table.setdefault(figure.model, {})[figure.metric] = round(figure.value, 1)
    metrics = dict.fromkeys(name for row in table.values() for name in row if not name.startswith("rise_"))
    headings = (
        "Held-out figures; lower loss, MAE and too-long shares are better. --json gives more.",
        "Predicting two minutes ahead:",
    )
    for ahead, heading in enumerate(headings):
        if names := [name for name in metrics if name.startswith("ahead_") == ahead]:
            say(heading)
            rows = (
                {"model": model} | {name.removeprefix("ahead_"): row.get(name) for name in names}
                for model, row in table.items()
            )
            show_rows(rows, as_json)
    return None


@contextmanager
def progress_bar() -> "Iterator[Progress]":
    """On standard error. Where that is no terminal, each step is a line."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = progress.BarColumn(), progress.TaskProgressColumn(), progress.TimeElapsedColumn()
    with progress.Progress(
        *columns, "{task.description}", console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("", total=1)

        def report(stage: str, done: float) -> None:
            bar.update(task, description=stage, completed=done)
            if bar.disable:
                say(f"{done:4.0%} {stage}")

        yield report


@app.command()
def train(
    application: App,
    inputs: Inputs,
    out: Annotated[Path, typer.Option(metavar="BUNDLE")],
    limit: Limit = None,
    time: TimeColumn = None,
    mappings: Mappings = None,
    zone: Zone = None,
    order: DateOrder = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    quick: Quick = False,
    _data: UnusedData = None,
    as_json: Json = False,
) -> None:
    """Train a model on files, and report on held-out time."""
    from farmfork_models.registry import trainer
    from farmfork_runtime.files import write_atomically

    chosen = trainer(application)
    logs = _histories(inputs, limit, time, mappings, zone, order)
    if out.is_dir() or out.resolve() in [path.resolve() for path, *_ in logs]:
        raise typer.BadParameter(f"{out} is a folder or an input; name a new file.", param_hint="--out")
    described = f"{sum(len(log.time_ms) for _, log, _ in logs):,} rows of {len(logs)} files"
    histories = [history for *_, history in logs]
    with progress_bar() as progress:
        bundle, _, remark, _ = chosen.train(
            histories, seed=seed, data=described, quick=quick, progress=progress
        )
    if remark:
        say(remark)
    write_atomically(out, bundle.data)
    if as_json:
        figures = [figure.model_dump() for figure in bundle.manifest.figures]
        show(
            {"bundle": str(out), "hash": bundle.digest, "method": bundle.manifest.method, "figures": figures}
            | {"remark": remark},
            as_json,
        )
    else:
        _show_figures(bundle.manifest.figures, as_json)
        say(f"Wrote {out}: {bundle.manifest.method}, hash {bundle.digest[:12]}.")


@app.command()
def predict(
    bundle: Path,
    inputs: Inputs,
    limit: Limit = None,
    time: TimeColumn = None,
    mappings: Mappings = None,
    zone: Zone = None,
    order: DateOrder = None,
    _data: UnusedData = None,
    as_json: Json = False,
) -> None:
    """Run a bundle on files, as the edge would."""
    from farmfork_models.registry import trainer

    model = _open_bundle(bundle)
    rows = (
        {
            "input": str(path),
            "line": int(log.lines[row]),
            **answer,
            "model": model.digest if as_json else model.digest[:12],
        }
        for path, log, history in _histories(inputs, limit, time, mappings, zone, order)
        for answer in trainer(model.manifest.app).predict(model, history)
        if isinstance(row := answer.pop("row"), int)
    )
    show_rows(rows, as_json)


@app.command()
def evaluate(
    bundle: Path,
    inputs: Inputs,
    limit: Limit = None,
    time: TimeColumn = None,
    mappings: Mappings = None,
    zone: Zone = None,
    order: DateOrder = None,
    _data: UnusedData = None,
    as_json: Json = False,
) -> None:
    """Score a bundle and its baselines on time that it was not trained on."""
    from farmfork_models.registry import trainer

    model = _open_bundle(bundle)
    histories = [history for *_, history in _histories(inputs, limit, time, mappings, zone, order)]
    _show_figures(trainer(model.manifest.app).evaluate(model, histories), as_json)


@deployed.command("list")
def list_models(data: Data = DEFAULT_DATA, as_json: Json = False) -> None:
    """List stored models, newest first."""
    from farmfork_cloud.records import Deployment, Model
    from farmfork_cloud.stores.records import scan
    from farmfork_protocols.base import to_iso

    with estate(data) as session:
        wanted = {slot.current for slot in scan(session.records, Deployment)}
        rows = (
            {
                "hash": model.id if as_json else model.id[:12],
                "added": to_iso(model.time_ms),
                "deployed": model.id in wanted,
            }
            | model.model_dump(include={"app", "method", "data"})
            for model in scan(session.records, Model, newest_first=True)
        )
        show_rows(rows, as_json)


@deployed.command()
def deploy(
    model: Annotated[str, typer.Argument(help="A bundle file, or the hash of a stored model.")],
    gateway: Gateway = "",
    target: Target = "",
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Predict beside the current model; control nothing.")
    ] = False,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Send a model to the edge."""
    from farmfork_cloud.operations import models

    with estate(data) as session:
        if model.strip("0123456789abcdef"):
            model = models.add_model(session, Path(model).read_bytes()).id
        slot = models.deploy(session, model, gateway, target, shadow=shadow)
    show(slot.model_dump(include={"app", "current", "previous", "shadow"}), as_json)


@deployed.command()
def rollback(
    application: App,
    gateway: Gateway = "",
    target: Target = "",
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Undo the latest deployment."""
    from farmfork_cloud.operations import models

    with estate(data) as session:
        slot = models.roll_back(session, application, gateway, target)
    show(slot.model_dump(include={"app", "current", "previous", "shadow"}), as_json)


@deployed.command()
def retrain(
    application: App,
    days: Annotated[int, typer.Option(help="How much of each device's history to use.")] = 60,
    deploy: Annotated[bool, typer.Option(help="Deploy it if it beats the running model.")] = True,
    quick: Quick = False,
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Have the running cloud train on the stored readings, and wait for the result."""
    from farmfork.config import is_running
    from farmfork_cloud.operations import models
    from farmfork_cloud.records import TrainingJob
    from farmfork_protocols.errors import InputError

    with estate(data) as session:
        job = models.request_training(session, application, days, deploy=deploy, quick=quick)
        while job.state in ("queued", "running") and is_running(data, "cloud"):
            timing.sleep(0.2)
            job = session.need(TrainingJob, job.id)
        if job.state == "failed":
            raise InputError(job.message)
        if job.model and not as_json:
            _show_figures(models.find_model(session, job.model).figures, as_json)
    if job.state != "done":
        say("The job waits for the cloud, which is not running on this folder.")
    show(job.model_dump(include={"state", "model", "deployed", "message"}), as_json)
