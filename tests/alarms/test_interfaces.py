from fastapi.testclient import TestClient

from farmfork_cloud.alarms import checks, operations
from farmfork_cloud.api.alarms import router
from farmfork_cloud.api.app import create_app
from farmfork_cloud.operations.devices import enrol_device
from farmfork_cloud.operations.tokens import add_token
from farmfork_cloud.records import AuditEntry
from farmfork_protocols.alarms import AlarmSettings, Rule
from tests.alarms.rig import headings
from tests.inboxes import Webhook


def client_for(world, role):
    headers = {"Authorization": f"Bearer {add_token(world.session, role, role)}"}
    return TestClient(create_app(world.stores, world, list), headers=headers)


def test_each_change_needs_its_role_and_is_audited(rig, hook):
    rig.deliver(rig.event())
    changes = [
        ("operator", "post", f"/alarms/{rig.alarm.id}/snooze", {"minutes": 5}),
        ("operator", "post", f"/alarms/{rig.alarm.id}/acknowledge", {"note": "Shut the door"}),
        ("operator", "put", "/devices/freezer/alarm-rules", {"silent_s": 60}),
        ("admin", "put", "/alarm-timing", {"remind_min": 10}),
        ("admin", "post", "/channels", {"name": "a/b", "url": hook.url}),
        ("admin", "post", "/channels/a%2Fb/test", None),
        ("admin", "delete", "/channels/a%2Fb", None),
    ]
    assert len(changes) == sum(route.methods != {"GET"} for route in router.routes)
    roles = ["viewer", "operator", "admin"]
    clients = [client_for(rig, role) for role in roles]
    for role, method, path, body in changes:
        before = rig.records.count(AuditEntry)
        for client in clients[: roles.index(role)]:
            assert client.request(method, f"/v1{path}", json=body).status_code == 403, path
        assert clients[roles.index(role)].request(method, f"/v1{path}", json=body).is_success, path
        assert rig.records.count(AuditEntry) == before + 1
    (alarm,) = clients[0].get("/v1/alarms?state=open&site=High Street&device=freezer").json()["items"]
    assert (alarm["acknowledged_by"], alarm["note"]) == ("token operator", "Shut the door")
    assert headings(hook) == ["Test from farmfork"]


def test_bad_requests_are_refused_with_their_cause(rig, hook):
    rig.deliver(rig.event())
    api, alarm = client_for(rig, "admin"), f"/v1/alarms/{rig.alarm.id}"
    channel = {"name": "new", "url": hook.url}
    for path, body, status, cause in [
        (f"{alarm}/acknowledge", {"note": "  "}, 422, "what was done"),
        (f"{alarm}/snooze", {"minutes": 1441}, 422, "1 to 1,440 minutes"),
        ("/v1/alarms/x/snooze", {"minutes": 5}, 404, "no alarm"),
        (f"{alarm}/acknowledge", {"note": "first"}, 200, "first"),
        (f"{alarm}/acknowledge", {"note": "second"}, 409, "already acknowledged"),
        ("/v1/channels", channel | {"name": "on call"}, 409, "exists"),
        ("/v1/channels", channel | {"sites": ["Atlantis"]}, 404, "no site"),
        ("/v1/channels", channel | {"sender": "gateway", "after_min": 5}, 422, "Only the cloud"),
    ]:
        answer = api.post(path, json=body)
        assert (answer.status_code, cause in answer.text) == (status, True), answer.text


def test_gateways_get_names_rules_and_their_own_channels_and_no_route_shows_a_url(world):
    shop, other, hook = world.add_gateway("shop"), world.add_gateway("other"), Webhook()
    shop.add_device("dairy", "fridge")
    enrol_device(world.session, "dairy", {"limit_c": 8})
    for sender in ("cloud", "gateway_offline", "gateway"):
        channel = operations.NewChannel(name=sender, url=hook.url, sites=["shop"], sender=sender)
        operations.add_channel(world.session, channel)
    damp, warm = Rule(quantity="humidity_pct", above=90), Rule(quantity="temperature_c", above=6)
    for own, limits in (([damp], [90, 8]), ([warm], [6])):
        operations.set_rules(world.session, "dairy", AlarmSettings(rules=own))
        world.run(5)
        desired = shop.agent.downlink.desired
        assert [rule.above for rule in desired.devices["dairy"].alarms.rules] == limits
    assert (desired.site_name, desired.devices["dairy"].name) == ("shop", "dairy")
    assert {each.name: each.when for each in desired.channels} == {
        "gateway_offline": "offline",
        "gateway": "always",
    }
    assert other.agent.downlink.desired.channels == []

    api = client_for(world, "admin")
    paths = api.get("/openapi.json").json()["paths"]
    pages = {
        path: api.get(path).text for path, methods in paths.items() if "get" in methods and "{" not in path
    }
    assert "json://127.0.0.1" in pages["/v1/channels"] and "channel.add" in pages["/v1/audit"]
    assert [path for path, text in pages.items() if hook.SECRET in text] == []


def test_status_names_missing_and_failing_channels_and_unanswered_alarms(rig):
    def findings():
        return [
            what
            for check in (checks.problems, checks.channel_problems, checks.warnings)
            for what, _ in check(rig.session)
        ]

    assert findings() == ["The cloud tells no channel at once of alarms at High Street."]
    rig.add_channel("late", Webhook())
    assert findings() == []
    rig.deliver(rig.event())
    rig.run()
    unanswered, failing = findings()
    assert unanswered.startswith("Nobody has answered 1 alarm; the oldest is freezer")
    assert failing.startswith(
        "Channel late is failing, with 1 notice waiting. Cannot notify json://127.0.0.1"
    )
