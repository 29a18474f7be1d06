"""The command line and the API."""

import json
from contextlib import closing
from dataclasses import replace

import pytest
from fastapi.testclient import TestClient
from pydantic import ValidationError
from typer.testing import CliRunner

from farmfork.cli import openadr
from farmfork_cloud.api.app import create_app
from farmfork_cloud.apps.fridges.openadr import operations
from farmfork_cloud.apps.fridges.openadr.client import named_token_url
from farmfork_cloud.apps.fridges.openadr.routes import router
from farmfork_cloud.apps.fridges.openadr.settings import VenSettings
from farmfork_cloud.operations.session import Forbidden
from farmfork_cloud.operations.tokens import add_token
from farmfork_protocols.errors import Unavailable
from tests.openadr.rig import SETTINGS
from tests.openadr.vtn import CLIENT, SECRET, Vtn


def test_the_api_connects_and_never_shows_the_secret(rig):
    app = create_app(rig.world.stores, rig.world, list)
    app.include_router(router, prefix="/v1")
    api = TestClient(app, headers={"Authorization": f"Bearer {add_token(rig.session, 'a', 'admin')}"})
    body = {"url": rig.vtn.url, **SETTINGS, "poll_s": 5}
    answers = [
        api.put("/v1/openadr", json=body),
        api.put("/v1/openadr", json=body | {"client_secret": f"not {SECRET}", "poll_s": 9}),
        api.put("/v1/openadr", json=body | {"levels_kw": {"4": 1}}),
        api.put("/v1/openadr", json=body | {"targets": {"north": ["york"]}}),
        api.get("/v1/openadr"),
        api.get("/v1/audit"),
        api.delete("/v1/openadr"),
    ]
    assert [answer.status_code for answer in answers] == [200, 503, 422, 404, 200, 200, 204]
    assert "invalid_client" in answers[1].text and answers[4].json()["settings"]["poll_s"] == 5
    assert "openadr.connect" in answers[5].text and not any("s3cret" in answer.text for answer in answers)
    assert api.get("/v1/openadr").json()["connected"] is False


def test_only_an_admin_connects_or_disconnects(rig):
    rig.session = replace(rig.session, role="operator")
    for action in (rig.connect, lambda: operations.disconnect(rig.session)):
        with pytest.raises(Forbidden):
            action()
    assert rig.vtn.requests == []


@pytest.mark.parametrize("field", ["url", "token_url"])
@pytest.mark.parametrize(
    "url",
    ["http://vtn.invalid", "ftp://localhost", "vtn.invalid", "https://me:s3cret@vtn.invalid", "https://"],
)
def test_settings_refuse_an_address_that_would_expose_the_secret(field, url):
    with pytest.raises(ValidationError) as refusal:
        VenSettings(**{"url": "https://vtn.invalid", "client_id": "x", field: url})
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("named", ["http://login.invalid/token", "http://localhost/token", "/token"])
def test_a_vtn_cannot_name_an_unsafe_token_url(named):
    assert named_token_url("https://vtn.invalid", "https://login.invalid/t") == "https://login.invalid/t"
    with pytest.raises(Unavailable, match="--token-url"):
        named_token_url("https://vtn.invalid", named)


def test_disconnecting_stops_the_sheds_and_the_polls(rig):
    rig.put("e", 0, [1])
    rig.at(0)
    assert operations.disconnect(rig.session) and rig.sheds() == []
    rig.vtn.requests.clear()
    rig.at(1)
    assert rig.vtn.requests == [] and not operations.disconnect(rig.session)
    rig.connect()
    rig.at(2)
    assert rig.sheds() == [(2, 30, 20)]


def test_disconnecting_during_a_poll_starts_no_shed(rig):
    rig.put("e", 0, [1])
    rig.vtn.intercept = lambda *_: operations.disconnect(rig.session) and None
    rig.at(0)
    assert rig.all_sheds() == []


def test_new_settings_change_a_running_shed_and_another_vtn_ends_it(rig):
    rig.put("e", 0, [1])
    rig.at(0)
    rig.connect(levels_kw={1: 35})
    rig.at(1)
    assert rig.sheds() == [(0, 30, 35)]
    with closing(Vtn(rig.world)) as rig.vtn:
        rig.put("e", 60, [2])
        rig.connect()
        rig.at(2)
    assert rig.sheds() == [(60, 90, 50)]


def test_the_command_line_connects_shows_and_disconnects(rig):
    def run(*words, secret=SECRET):
        words = ["openadr", *words, "--data", str(rig.world.folder)]
        return CliRunner().invoke(openadr.app, words, env={openadr.SECRET_VARIABLE: secret})

    connect = ["connect", rig.vtn.url, "--client-id", CLIENT, "--level", "1=12.5", "--target", "all"]
    assert openadr.SECRET_VARIABLE in str(run(*connect, secret=None).exception)
    connected = run(*connect, "--target", "north=leeds", "--target", "north=dover", "--json")
    assert json.loads(connected.stdout)["targets"] == {"all": [], "north": ["dover", "leeds"]}
    rig.put("e", 60, [1, 2], targets=["all"])
    rig.at(0)
    (event,) = json.loads(run("status", "--json").stdout)["events"]
    assert [(shed["start"], shed["kw"]) for shed in event["sheds"]] == [(rig.time(60), 12.5)]
    shown = run("status").output
    assert (
        event["sheds"][0]["id"] in shown
        and "--level 2=KW" in shown
        and "s3cret" not in shown + connected.output
    )
    assert run("disconnect").exit_code == 0 and "Not connected" in run("status").output
