from typing import get_args

import pytest

from farmfork_protocols.alarm_wording import describe
from farmfork_protocols.alarms import AlarmChange, Kind
from farmfork_protocols.errors import InputError, Unavailable
from farmfork_runtime import notifications
from tests.inboxes import Mailbox, Webhook


def change(**fields):
    usual = {"alarm": "a", "state": "raised", "kind": "high", "since_ms": 0, "quantity": "temperature_c"}
    return AlarmChange(**usual | fields)


def test_wording_gives_the_value_and_limit_in_either_scale():
    assert describe(change(value=8.04, limit=8)) == "Temperature is 8.04 °C, above 8 °C"
    assert describe(change(value=-10, limit=-15), fahrenheit=True) == "Temperature is 14 °F, above 5 °F"
    dry = change(kind="low", quantity="humidity_pct", value=20, limit=30)
    assert describe(dry, fahrenheit=True) == "Humidity is 20 %, below 30 %"


def test_every_kind_has_its_own_words_even_without_figures():
    changes = [change(kind=kind, state=state) for kind in get_args(Kind) for state in ("raised", "cleared")]
    phrases = {describe(each) for each in changes}
    assert len(phrases) == len(changes) and not any("None" in phrase for phrase in phrases)


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("mailtos://me:p%40ss@mail.example.com:587?to=a@example.com", "mailtos://mail.example.com"),
        ("jsons://example.com/hooks/token?+Authorization=token", "jsons://example.com"),
        ("slack://tokenA/tokenB/tokenC", "slack://…"),
        ("tgram://123:token/456", "tgram://…"),
    ],
)
def test_an_address_has_no_secrets(url, shown):
    assert notifications.address(url) == shown


@pytest.mark.parametrize(
    "url",
    ["", "token", "nonesuch://token", "https://example.com/token", "syslog://", "DBUS://", "json://a\nb"],
)
def test_a_url_that_would_notify_nobody_is_refused_without_being_repeated(url):
    with pytest.raises(InputError) as refusal:
        notifications.check_url(url)
    assert "token" not in str(refusal.value)


def test_a_refusal_is_reported_without_secrets_even_if_the_url_says_optional():
    with Webhook() as hook, pytest.raises(Unavailable, match="403") as failure:
        hook.status = 403
        notifications.send(f"{hook.url}?optional=yes", "title", "body")
    assert hook.SECRET not in str(failure.value)


def test_a_server_that_never_answers_times_out(monkeypatch):
    monkeypatch.setattr(notifications, "TIMEOUT_S", 0.2)
    with Webhook() as hook, pytest.raises(Unavailable):
        hook.answering.clear()
        notifications.send(hook.url, "title", "body")


def test_text_is_escaped_for_a_channel_that_asks_for_html():
    with Mailbox() as mailbox:
        notifications.send(f"{mailbox.url}&format=html", "title", "<b>Dairy</b>")
    assert "&lt;b&gt;Dairy&lt;/b&gt;" in mailbox.letters[0].body
