import csv
import json
import subprocess
import sys
from datetime import UTC
from html.parser import HTMLParser

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from farmfork.cli import app
from farmfork_cloud.api.app import create_app
from farmfork_cloud.operations.tokens import add_token
from farmfork_cloud.reports.plots import Line, Marks, time_plot
from tests.proof.estates import DAY, HOUR, MINUTE, at

NAME = '=1+1,"Kühl" <script>x</script> $\\frac$'
START = at("2025-06-18 17:00")


@pytest.fixture
def device(estate):
    device = estate.add(NAME)
    estate.write(device, START - DAY - 3 * HOUR, START + DAY, power_w=2000, temperature_c=4)
    estate.write(device, START, START + 30 * MINUTE, power_w=500)
    estate.shed(START)
    estate.step(START, device, "refused", reason="<b>")
    estate.now_ms = START + DAY
    return device


def client(estate, role):
    headers = {"Authorization": f"Bearer {add_token(estate.session, role, role)}"}
    return TestClient(create_app(estate.stores, estate, list), headers=headers)


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_api_serves_self_contained_reports_in_which_names_stay_text(estate, device):
    viewer = client(estate, "viewer")
    assert viewer.get("/v1/sheds/event/report").json()["unadjusted"]["delivered_kw"] == 1.5
    period = {"start": "2025-06-18T00:00:00Z", "end": "2025-06-19T00:00:00Z"}
    for path, column in (("sheds/event/report", "name"), (f"devices/{device}/temperatures", "device")):
        page = Parsed(viewer.get(f"/v1/{path}.html", params=period).text)
        assert NAME in page.text and not page.tags & {"script", "b", "link"}
        assert page.links and all(link.startswith("data:image/svg+xml") for link in page.links)
        rows = csv.DictReader(viewer.get(f"/v1/{path}.csv", params=period).text.splitlines())
        assert {row[column] for row in rows} - {""} == {f"'{NAME}"}
    assert viewer.get("/v1/sheds/other/report.csv").status_code == 404


def test_only_an_admin_sets_a_supply_and_anyone_reads_the_forecast(estate, device):
    admin, operator = client(estate, "admin"), client(estate, "operator")
    assert operator.put("/v1/sites/shop/supply", json={"capacity_kw": 5}).status_code == 403
    assert admin.put("/v1/sites/shop/supply", json={"meter": "absent"}).status_code == 404
    assert admin.put("/v1/sites/shop/supply", json={"capacity_kw": 5}).status_code == 200
    forecast = operator.get("/v1/sites/shop/forecast").json()
    assert forecast["capacity_kw"] == 5 and [one["kw"] for one in forecast["half_hours"]] == [2] * 48
    assert operator.get("/v1/sites/shop/forecast?hours=nan").status_code == 422


def test_the_command_line_writes_reports_and_forecasts(estate, device, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(app, [*map(str, arguments), "--data", str(tmp_path), "--json"])
        assert result.exit_code == 0, result.output
        return [json.loads(line) for line in result.stdout.splitlines()]

    (summary,) = run("report", "shed", "event", "--out", tmp_path / "event.html")
    assert summary["unadjusted"]["delivered_kwh"] == 0.75 and summary["history_short"]
    assert "History is too short" in (tmp_path / "event.html").read_text("utf-8")
    period = ("--from", "2025-06-18", "--to", "2025-06-19")
    (summary,) = run("report", "temperatures", NAME, *period, "--limit", 3, "--out", tmp_path / "t.csv")
    assert summary == {"readings": 288, "excursions": 1, "gaps": 0}
    assert "2025-06-18T00:00:00+01:00,2025-06-19T00:00:00+01:00" in (tmp_path / "t.csv").read_text(
        "utf-8-sig"
    )

    (tmp_path / "cloud.toml").write_text(f"[clock]\nspeed = 1e-12\norigin_s = {estate.now_ms / 1000}\n")
    run("load", "set", "shop", "--capacity-kw", 1.5)
    assert run("load", "set", "shop", "--meter", NAME) == [
        {"meter": device, "capacity_kw": 1.5, "holidays": []}
    ]
    first = run("load", "forecast", "shop")[0]
    assert (first["time"], first["kw"], first["over_capacity"]) == (
        "2025-06-19T17:00:00+01:00",
        2,
        "expected",
    )


def test_a_dollar_sign_in_a_plot_is_not_mathematics():
    assert time_plot(
        NAME, NAME, (0, DAY), UTC, [Line(NAME, [0, 1], [1, None])], [Marks(NAME, [(0, 1)], "red")]
    )


def test_importing_the_routes_loads_no_heavy_library():
    code = (
        "import sys, farmfork_cloud.apps.fridges.load.routes, farmfork_cloud.apps.fridges.proof.routes;"
        "assert not {'numpy', 'scipy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
