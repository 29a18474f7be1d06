"""The demand-response page: the offer, starting an event, the events so far, and frequency response."""

from datetime import timedelta
from functools import partial

from farmfork_cloud.apps.fridges import offers, sheds
from farmfork_cloud.apps.fridges.console.shed import state_of
from farmfork_cloud.apps.fridges.records import DURATIONS_MIN, RUNNING, FrequencyPlan, Shed
from farmfork_cloud.console.blocks import Cell, Table, Text, Tiles
from farmfork_cloud.console.charts import Chart, Line
from farmfork_cloud.console.forms import Action, Field, Filter, Form, Values
from farmfork_cloud.console.frame import Block, Page, Section, fixed
from farmfork_cloud.console.view import View, parse_local, whole_number
from farmfork_cloud.reports.wording import amount, counted, duration
from farmfork_cloud.stores.records import scan
from farmfork_cloud.stores.series import Bucket
from farmfork_protocols.base import EPOCH
from farmfork_protocols.errors import InputError

_COLUMNS = ("Starts", "State", "Length", "Asked, kW", "Firm, kW", "From")
_NOTICES = {"0": "None", "15": "15 minutes", "60": "An hour"}


def _request(view: View, values: Values) -> sheds.ShedRequest:
    start = parse_local(values["start"], view.estate_zone) if "start" in values else None
    sites = [values["site"]] if "site" in values else []
    return sheds.ShedRequest(
        kw=values["kw"], minutes=values["minutes"], start=start, sites=sites, precool=values["precool"]
    )


def _dry_run(view: View, values: Values) -> Section:
    plan = offers.dry_run(view.session, _request(view, values))
    verdict = f"{plan.firm_kw:g} of {plan.kw:g} kW is firm, with {counted(plan.fridges, 'fridge')}."
    return fixed("plan", "", Text(verdict, "good" if plan.firm_kw >= plan.kw else "warn"))


def _stop_everything(view: View, _: Values) -> str:
    sheds.stop_everything(view.session)
    return "/sheds"


def _arm(view: View, values: Values) -> str:
    offers.arm(view.session, offers.ArmRequest(**values))
    return "/sheds"


def _disarm(view: View, _: Values) -> str:
    sheds.disarm(view.session)
    return "/sheds"


_KW, _MINUTES = Field("kw", "Reduction, kW", "number"), Field("minutes", "For, in minutes", "number")
_SITE = Field("site", "Where", "choice", required=False)
_EVENT = [
    _KW,
    _MINUTES,
    Field("start", "Starting, in {zone} time", "time", required=False, hint="Empty is now."),
    _SITE,
    Field("precool", "Pre-cool, if there is notice", "check"),
]
_START = Action(
    "start-shed",
    "operator",
    "Start the shed",
    _EVENT,
    lambda view, values: f"/sheds/{sheds.start_shed(view.session, _request(view, values)).id}",
)
_DRY_RUN = Action("dry-run", "operator", "Dry run", _EVENT, _dry_run)
_STOP_ALL = Action(
    "stop-everything",
    "operator",
    "Stop everything",
    [],
    _stop_everything,
    "Cancel every running and scheduled event, and disarm frequency response?",
)
_ARM = Action(
    "arm",
    "operator",
    "Arm",
    [
        _KW,
        _MINUTES,
        Field("trigger_hz", "Below, in Hz", "number"),
        Field("hours", "Stay armed for, in hours", "number"),
    ],
    _arm,
)
_DISARM = Action("disarm", "operator", "Disarm", [], _disarm)
ACTIONS = [_START, _DRY_RUN, _STOP_ALL, _ARM, _DISARM]


def _row(view: View, shed: Shed) -> list[Cell | str]:
    start, length = (
        view.time(shed.time_ms, href=f"/sheds/{shed.id}"),
        duration((shed.end_ms - shed.time_ms) / 1000),
    )
    return [start, state_of(shed), length, f"{shed.kw:g}", f"{shed.planned_kw:g}", shed.source]


def _is_armed(view: View) -> bool:
    plan = view.session.records.get(FrequencyPlan, "frequency")
    return plan is not None and plan.until_ms > view.now_ms


def _current(view: View) -> list[Block]:
    found = [
        shed
        for state in (*RUNNING, "stopping")
        for shed in scan(view.session.records, Shed, {"state": state})
    ]
    if not found and not _is_armed(view):
        return []
    shown, more = view.page_of(found, "skip_sheds")
    return [
        Table(_COLUMNS, [_row(view, shed) for shed in shown], "Frequency response is armed.", more),
        Form(_STOP_ALL),
    ]


def overview_sections(view: View) -> list[Section]:
    return [Section("current", "Sheds running or scheduled", partial(_current, view), live=True)]


def _offer(view: View) -> list[Block]:
    if (notice := view.query.get("notice", "0")) not in _NOTICES:
        raise InputError("Choose the notice from the list.")
    start = EPOCH + timedelta(milliseconds=view.now_ms, minutes=whole_number(notice))
    curve = offers.offers(view.session, sites=[site] if (site := view.query.get("site")) else [], start=start)
    first = curve[0]
    if not first.fridges:
        return [Text("No fridge is free to take part. Enrol fridges on their own pages.", "quiet")]
    line = Line("Firm reduction", [Bucket(round(offer.minutes), *[offer.firm_kw] * 3) for offer in curve])
    basis = (
        f"Of {counted(first.fridges, 'free fridge')}, which usually draw {amount(first.load_kw, 'kW')},"
        f" {first.assessed:,} have enough history to count. Firm means held in every five minutes."
    )
    return [
        Tiles(
            {
                f"For {duration(offer.minutes * 60)}": Cell(amount(offer.firm_kw, "kW"), value=offer.firm_kw)
                for offer in curve
            }
        ),
        Chart(line.name, "kW", [line], 0, DURATIONS_MIN[-1], None, from_zero=True),
        Text(basis, "quiet"),
    ]


def _frequency(view: View) -> list[Block]:
    if not _is_armed(view):
        return [Form(_ARM, offers.ArmRequest(kw=1).model_dump(exclude={"kw"}))]
    plan = offers.frequency_status(view.session)
    tiles: dict[str, Cell | str] = {
        "Asked": amount(plan.kw, "kW"),
        "Firm": amount(plan.planned_kw, "kW"),
        "Below": f"{plan.trigger_hz:g} Hz",
        "Gateways armed": f"{len(plan.armed):,}",
        "Until": view.time(plan.until_ms),
    }
    return [Tiles(tiles), Form(_DISARM)]


def demand_page(view: View) -> Page:
    choices = {
        "site": {"": "Every site", **{site.id: site.name for site in view.sites.values()}},
        "notice": _NOTICES,
    }
    offer_for = Filter([_SITE, Field("notice", "Notice", "choice")], "Show its offer", view.query, choices)
    start = Form(_START, {"minutes": 15, "precool": True, "site": view.query.get("site")}, choices, _DRY_RUN)
    return Page(
        "Demand response",
        [
            *overview_sections(view),
            Section("offer", "The offer", lambda: [*_offer(view), offer_for], slow=True),
            fixed("start", "Start a shed", start),
            Section(
                "events",
                "Events",
                lambda: [view.records_table(Shed, {}, _COLUMNS, partial(_row, view))],
                live=True,
            ),
            Section("frequency", "Frequency response", partial(_frequency, view), folded=not _is_armed(view)),
        ],
    )
