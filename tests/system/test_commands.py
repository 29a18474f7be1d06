"""Commands that need no running system."""

import subprocess
import sys

import pytest

from farmfork_models.registry import trainer
from tests.processes import farmfork, json_lines

LOG = """Logger 7

Datum;Lufttemperatur;Defrost
31.01.2026 10:00;-18,5;0
31.01.2026 10:05;---;1
31.01.2026 10:10;-127;1
"""
EXPORT = """time,defrost,temperature_c
2026-01-31T09:00:00+00:00,0.0,-18.5
2026-01-31T09:05:00+00:00,1.0,
2026-01-31T09:10:00+00:00,1.0,
"""


def test_a_file_as_saved_imports_once_and_never_overwrites_unasked(tmp_path):
    path, data = tmp_path / "log.csv", tmp_path / "state"
    importing = (
        "--data",
        data,
        "import",
        path,
        "--device",
        "Kühlraum 1",
        "--map",
        "lufttemperatur=temperature_c",
        "--zone",
        "Europe/Berlin",
    )
    exporting = ("export", "--device", "Kühlraum 1", "--data", data)
    path.write_text(LOG)
    assert "fault code" in farmfork(*importing).stderr
    path.write_text(LOG.replace("-18,5", "-3,5"))
    assert json_lines(farmfork(*importing, "--json"))[0]["conflicts"] == 1
    assert farmfork(*exporting).stdout == EXPORT
    farmfork(*importing, "--replace")
    assert json_lines(farmfork(*exporting, "--json", "--to", "2026-01-31T09:01"))[0]["temperature_c"] == -3.5


def test_a_preview_stores_nothing_and_several_devices_go_in_and_out(tmp_path):
    path, data = tmp_path / "log.csv", ("--data", tmp_path / "state")
    path.write_text("time,Room,Temp (°F),Degelo\n2026-01-31T09:00Z,east,41,0\n2026-01-31T09:00Z,west,-4,1\n")
    (preview,) = json_lines(farmfork(*data, "import", path, "--preview", "--json"))
    assert (
        preview["first_rows"][1]["temperature_c"] == -20 and preview["columns"][1]["suggestion"] == "defrost"
    )
    assert not data[1].exists()
    assert json_lines(farmfork(*data, "import", path, "--json"))[0]["devices"] == ["east", "west"]
    assert farmfork(*data, "export", "--all").stdout.splitlines()[2] == "2026-01-31T09:00:00+00:00,west,-20.0"


def test_train_predict_and_evaluate_agree(tmp_path):
    logs, bundle = tmp_path / "logs", tmp_path / "model.zip"
    farmfork("simulate", "fridge-logs", "--out", logs, "--fridges", 2, "--days", 3)
    (trained,) = json_lines(farmfork("train", "fridges", logs, "--out", bundle, "--quick", "--json"))
    figures = {
        (figure["model"], figure["metric"]): figure["value"]
        for figure in json_lines(farmfork("evaluate", bundle, logs, "--json"))
    }
    (at_training,) = [
        f["value"] for f in trained["figures"] if (f["model"], f["metric"]) == ("shipped", "loss_s")
    ]
    assert figures["shipped", "loss_s"] == pytest.approx(at_training, rel=0.05)
    assert figures["shipped", "loss_s"] < figures["unit_median", "loss_s"]
    rows = json_lines(farmfork("predict", bundle, logs / "chiller-01.csv", "--json"))
    assert len(rows) == 3 * 1440 and rows[0]["input"] == str(logs / "chiller-01.csv") and rows[0]["line"] == 2
    assert all(0 <= row["lower_s"] <= row["value"] and row["model"] == trained["hash"] for row in rows)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("export --device x", "no estate"),
        ("import missing.csv --device x", "missing.csv"),
        ("device add x --kind toaster", "fridge"),
        ("edge", "gateway add"),
        ("up --port 99999", "port"),
        ("train bananas x.csv --out y", "fridges"),
        ("predict missing.zip x.csv", "missing.zip"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, arguments, cause):
    result = farmfork("--data", tmp_path / "state", *arguments.split(), check=False)
    assert result.returncode != 0 and cause in result.stderr and result.stdout == ""


def test_status_says_what_to_do_about_a_stopped_system(tmp_path):
    farmfork("device", "add", "dairy", "--kind", "fridge", "--data", tmp_path)
    result = farmfork("status", "--data", tmp_path, "--json", check=False)
    advice = " ".join(finding["do"] for finding in json_lines(result))
    assert result.returncode == 1 and "farmfork up" in advice and "fridge enrol" in advice


def test_the_agents_process_stays_light_and_reports_to_nobody(tmp_path):
    (tmp_path / "bundle").write_bytes(trainer("fridges").starter())
    script = (
        "import sys, farmfork.cli, farmfork.edge, farmfork.brokers.broker, farmfork_edge.apps.fridges.node\n"
        "from farmfork_edge.slots import check, digest_of\n"
        "data = open(sys.argv[1], 'rb').read()\n"
        "assert check(digest_of(data), data).predictor\n"
        "print(*sys.modules)"
    )
    (home := tmp_path / "home").mkdir()
    command = [sys.executable, "-c", script, tmp_path / "bundle"]
    loaded = set(subprocess.check_output(command, text=True, env={"HOME": home}).split())
    assert list(home.iterdir()) == []  # ONNX Runtime's telemetry would have left a device id here
    assert "onnxruntime" in loaded
    assert not loaded & {
        "torch",
        "pandas",
        "scipy",
        "sklearn",
        "cv2",
        "apprise",
        "fastapi",
        "amqtt",
        "farmfork_cloud",
    }


def test_a_shed_is_changed_in_level_and_keeps_its_period(tmp_path):
    for command in ("device add dairy --kind fridge", "fridge enrol dairy --limit 8"):
        farmfork("--data", tmp_path, *command.split())
    (shed,) = json_lines(
        farmfork(
            "--data", tmp_path, *["shed", "start", "--kw", "5", "--minutes", "30", "--in", "60", "--json"]
        )
    )
    (changed,) = json_lines(farmfork("--data", tmp_path, "shed", "change", shed["id"], "--kw", 3, "--json"))
    assert (changed["kw"], changed["start"], changed["end"]) == (3, shed["start"], shed["end"])
