import re
from itertools import combinations
from pathlib import Path

import pytest
import yaml

from farmfork_cloud.grafana.dashboards import all_dashboards
from tests.grafana.viewer import queries
from tests.processes import farmfork

DEPLOYED = Path(__file__).parents[2] / "deploy/grafana"
# Those that InfluxDB 3 lists as supported, and that these dashboards have needed.
SHARED_FUNCTIONS = {
    "count",
    "sum",
    "mean",
    "min",
    "max",
    "last",
    "non_negative_derivative",
    "now",
    "time",
    "fill",
}
each_dashboard = pytest.mark.parametrize("board", all_dashboards(), ids=lambda board: board["uid"])


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_the_deployed_files_are_what_the_code_writes(tmp_path):
    farmfork("grafana", "write", tmp_path)
    assert contents(tmp_path) == contents(DEPLOYED), "Run `farmfork grafana write deploy/grafana`."


def test_the_files_lead_grafana_to_the_dashboards_and_take_secrets_from_the_environment():
    (source,) = yaml.safe_load((DEPLOYED / "datasources/farmfork.yaml").read_text())["datasources"]
    assert source["secureJsonData"] == {"basicAuthPassword": "$FARMFORK_INFLUXDB_PASSWORD"}
    (provider,) = yaml.safe_load((DEPLOYED / "dashboards/farmfork.yaml").read_text())["providers"]
    texts = contents(DEPLOYED / Path(provider["options"]["path"]).relative_to("/etc/grafana/provisioning"))
    assert len(texts) == len(all_dashboards())
    for text in texts.values():
        assert set(re.findall(r'"datasource": {\s*"type": "(\w+)",\s*"uid": "(\w+)"', text)) == {
            (source["type"], source["uid"])
        }


@each_dashboard
def test_queries_escape_every_variable_and_keep_to_the_shared_dialect(board):
    names = {variable["name"] for variable in board["templating"]["list"]}
    allowed = {
        "$timeFilter",
        "$__interval",
        "${__from}",
        "${__to}",
        *(f"${{{name}:regex}}" for name in names),
    }
    for _, query in queries(board):
        assert set(re.findall(r"\$\w+|\$\{.*?}", query)) <= allowed
        assert set(re.findall(r"(\w+)\(", query)) <= SHARED_FUNCTIONS
        assert not re.search("SLIMIT|SOFFSET|SHOW SERIES", query)


@each_dashboard
def test_panels_fit_the_page_without_overlapping(board):
    places = [panel["gridPos"] for panel in board["panels"]]
    assert all(place["x"] + place["w"] <= 24 for place in places)
    for a, b in combinations(places, 2):
        assert any(p[at] + p[size] <= q[at] for p, q in ((a, b), (b, a)) for at, size in ("xw", "yh"))
