import copy
import json
import re
import subprocess
from pathlib import Path

import pytest

from farmfork_cloud.grafana.dashboards import all_dashboards
from tests.conftest import require

SCHEMA = Path(__file__).parent / "schema"
BREAKS = {
    "position": lambda board: board["panels"][1]["gridPos"].update(w="6"),
    "misspelt": lambda board: board["panels"][1].update(titel="Alarms"),
    "threshold": lambda board: board["panels"][1]["fieldConfig"]["defaults"]["thresholds"].update(
        mode="level"
    ),
    "option": lambda board: board["panels"][1]["options"].update(graphMode="bars"),
    "variable": lambda board: board["templating"]["list"][0].update(type="list"),
}


def typescript(dashboard):
    lines = [
        f"import type {{ DashboardJson, Panels }} from {json.dumps(str(SCHEMA / 'types'))};",
        f"export const dashboard: DashboardJson = {json.dumps(dashboard, indent=1)};",
    ]
    for panel in dashboard["panels"]:
        if panel["type"] != "row":
            settings = {"options": panel["options"]}
            if custom := panel["fieldConfig"]["defaults"].get("custom"):
                overrides = [one for each in panel["fieldConfig"]["overrides"] for one in each["properties"]]
                settings["custom"] = custom | {
                    one["id"].removeprefix("custom."): one["value"]
                    for one in overrides
                    if "custom." in one["id"]
                }
            lines.append(
                f"export const panel{panel['id']}: Panels['{panel['type']}'] = {json.dumps(settings)};"
            )
    return "\n".join(lines)


@pytest.fixture(scope="module")
def complaints(tmp_path_factory):
    """What one run of tsc says of every dashboard, and of broken copies of the first."""
    require("node")
    tsc = SCHEMA / "node_modules/typescript/bin/tsc"
    if not tsc.exists():
        pytest.skip("Grafana's schema is not installed; docs/grafana.md says how to get it")
    folder, boards = tmp_path_factory.mktemp("dashboards"), all_dashboards()
    files = {board["uid"]: board for board in boards}
    for name, spoil in BREAKS.items():
        spoil(files.setdefault(f"broken-{name}", copy.deepcopy(boards[0])))
    for name, board in files.items():
        (folder / f"{name}.ts").write_text(typescript(board))
    options = "--noEmit --strict --skipLibCheck --moduleResolution bundler --module esnext --lib es2022"
    command = ["node", tsc, *options.split(), *(f"{name}.ts" for name in files)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_every_dashboard_has_grafanas_own_type(complaints):
    assert [line for line in complaints.splitlines() if not line.startswith(("broken-", " "))] == []


@pytest.mark.parametrize("name", BREAKS)
def test_a_broken_dashboard_fails_the_check(complaints, name):
    assert re.search(rf"^broken-{name}\.ts.*error TS", complaints, re.MULTILINE)
