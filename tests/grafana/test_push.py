import json
from contextlib import closing

import pytest
from typer.testing import CliRunner

from farmfork.cli import app
from farmfork_cloud.grafana.dashboards import all_dashboards
from farmfork_protocols.errors import InputError, Unavailable
from tests.grafana.server import MockGrafana

OWN, INSIDE = "http://127.0.0.1:8086", "http://influxdb:8086"
UIDS = [board["uid"] for board in all_dashboards()]


@pytest.fixture
def grafana():
    with closing(MockGrafana([OWN, INSIDE])) as server:
        yield server


@pytest.fixture
def push(grafana, tmp_path):
    (tmp_path / "cloud.toml").write_text(
        f'[influxdb]\nurl = "{OWN}"\ndatabase = "cold"\nusername = "writer"\npassword = "s3cret"\n'
    )

    def push(*options, url=grafana.url, token="glsa_admin", password=None):
        arguments = ["grafana", "push", url, "--data", str(tmp_path), "--json", *map(str, options)]
        env = {"FARMFORK_GRAFANA_TOKEN": token, "FARMFORK_INFLUXDB_PASSWORD": password}
        result = CliRunner().invoke(app, arguments, env=env, catch_exceptions=False)
        assert result.exit_code == 0 and "s3cret" not in result.output, result.output
        push.remarks = result.stderr
        return [json.loads(line)["change"] for line in result.stdout.splitlines()]

    return push


def test_a_push_makes_the_data_source_the_folder_and_the_dashboards(grafana, push):
    assert push() == ["created"] * (2 + len(UIDS))
    source = grafana.sources["farmfork"]
    assert (source["url"], source["jsonData"]["dbName"], source["basicAuthUser"]) == (OWN, "cold", "writer")
    assert grafana.secrets["farmfork"] == {"basicAuthPassword": "s3cret"} and "s3cret" not in str(source)
    assert {uid: found["meta"]["folderUid"] for uid, found in grafana.dashboards.items()} == dict.fromkeys(
        UIDS, "farmfork"
    )
    assert "read-only login" in push.remarks


def test_a_repeat_sends_only_the_password_which_cannot_be_compared(grafana, push):
    push()
    grafana.writes.clear()
    assert push() == ["updated"] + ["unchanged"] * (1 + len(UIDS))
    assert grafana.writes == ["datasources"]


def test_a_repeat_keeps_the_address_the_login_and_an_administrators_additions(grafana, push):
    push("--influxdb-url", INSIDE, "--influxdb-user", "reader", password="look")
    grafana.sources["farmfork"]["jsonData"] |= {"tlsAuthWithCACert": True, "dbName": "old"}
    assert (push()[0], push()[0], push.remarks) == ("updated", "unchanged", "")
    source = grafana.sources["farmfork"]
    assert (source["url"], source["basicAuthUser"], source["jsonData"]["dbName"]) == (
        INSIDE,
        "reader",
        "cold",
    )
    assert source["jsonData"]["tlsAuthWithCACert"]
    assert grafana.secrets["farmfork"] == {"basicAuthPassword": "look"}


def test_an_outdated_dashboard_is_updated_where_it_now_is_and_a_deleted_one_returns(grafana, push):
    push()
    grafana.folders["ops"] = {"uid": "ops", "title": "Operations"}
    moved = grafana.dashboards[UIDS[0]]
    moved["meta"]["folderUid"], moved["dashboard"]["panels"], moved["dashboard"]["version"] = "ops", [], 7
    del grafana.dashboards[UIDS[1]]
    assert push()[2:5] == ["updated", "created", "unchanged"]
    moved = grafana.dashboards[UIDS[0]]
    assert (moved["meta"]["folderUid"], moved["dashboard"]["version"]) == ("ops", 8)
    assert moved["dashboard"]["panels"] == all_dashboards()[0]["panels"]


def test_what_files_provision_is_left_alone(grafana, push):
    push()
    grafana.sources["farmfork"]["readOnly"] = True
    grafana.dashboards[UIDS[0]]["meta"]["provisioned"] = True
    grafana.writes.clear()
    assert push()[:3] == ["provisioned", "unchanged", "provisioned"]
    assert grafana.writes == []


def test_someone_elses_work_is_never_replaced(grafana, push):
    grafana.sources["theirs"] = {"uid": "theirs", "name": "farmfork"}
    with pytest.raises(InputError, match=r"409.*same name.*rename"):
        push()
    grafana.sources = {"farmfork": {"uid": "farmfork", "name": "Theirs", "type": "loki"}}
    with pytest.raises(InputError, match="another kind of data source"):
        push()
    grafana.sources = {}
    grafana.dashboards["theirs"] = {"dashboard": {"title": "Estate"}, "meta": {"folderUid": "farmfork"}}
    with pytest.raises(InputError, match=r"412.*same name"):
        push()
    assert "theirs" in grafana.dashboards


def test_a_change_made_during_a_push_stops_it_and_the_next_goes_through(grafana, push):
    push()
    stored = grafana.dashboards[UIDS[0]]["dashboard"]
    stored["panels"] = []
    grafana.before_write = lambda path: path[0] == "dashboards" and stored.update(version=2)
    with pytest.raises(InputError, match=r"412.*try again"):
        push()
    assert push()[2] == "updated"


def test_the_token_may_come_from_a_file(push, tmp_path):
    (tmp_path / "token").write_text("glsa_admin\n")
    assert push("--token-file", tmp_path / "token", token=None)[0] == "created"


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        (None, "FARMFORK_GRAFANA_TOKEN"),
        ("glsa_wrong", "token is wrong"),
        ("glsa_editor", "Admin role"),
        ("glsa_é\nx", "one word"),
    ],
)
def test_a_token_that_will_not_do_is_explained_and_not_shown(grafana, push, token, cause):
    with pytest.raises(InputError, match=cause) as caught:
        push(token=token)
    assert "glsa_" not in str(caught.value) and grafana.writes == []


@pytest.mark.parametrize(
    ("canned", "error", "cause"),
    [
        ((200, "<html>"), InputError, "not Grafana's JSON"),
        ((302, ""), InputError, "redirect"),
        ((502, "<html>"), Unavailable, "502"),
    ],
)
def test_another_servers_answer_is_explained(grafana, push, canned, error, cause):
    grafana.canned = canned
    with pytest.raises(error, match=cause):
        push()


def test_mistakes_in_the_set_up_are_named(grafana, push, tmp_path):
    with pytest.raises(InputError, match="Check the address"):
        push(url=grafana.url.removesuffix("/grafana"))
    with pytest.raises(InputError, match="Write the Grafana URL"):
        push(url=grafana.url.removeprefix("http://"))
    with pytest.raises(InputError, match="Write the InfluxDB URL"):
        push("--influxdb-url", "influxdb")
    with pytest.raises(InputError, match="FARMFORK_INFLUXDB_PASSWORD"):
        push("--influxdb-user", "reader")
    grafana.reachable = []
    with pytest.raises(Unavailable, match=r"cannot read InfluxDB.*refused.*--influxdb-url"):
        push()
    assert len(grafana.dashboards) == len(UIDS)
    grafana.close()
    with pytest.raises(Unavailable, match="Cannot reach Grafana"):
        push()
    (tmp_path / "cloud.toml").unlink()
    with pytest.raises(InputError, match=r"cloud\.toml names none"):
        push()


def test_plain_http_to_another_machine_must_be_asked_for(grafana, push, monkeypatch):
    monkeypatch.setattr("farmfork_cloud.grafana.client.is_loopback", lambda host: False)
    with pytest.raises(InputError, match="unencrypted"):
        push()
    assert grafana.writes == []
    assert push("--plain")[0] == "created"
