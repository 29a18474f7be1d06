import os
import sys
from types import SimpleNamespace

import psutil

from farmfork import children
from farmfork.children import Child
from tests.brokers.clients import eventually


def python(code, log=None):
    child = Child("The worker", [sys.executable, "-S", "-c", code], log)
    child.start()
    return child


def test_a_child_has_its_own_session_and_stays_stopped():
    child = python("import time; time.sleep(300)")
    pid = child.pid
    assert child.alive
    assert os.getsid(pid) == pid
    assert not child.revive()
    child.stop()
    assert not child.revive()
    assert not child.alive
    assert not psutil.pid_exists(pid)


def test_a_child_that_ignores_sigterm_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(children, "STOP_GRACE_S", 0.1)
    code = "import signal, time; signal.signal(15, signal.SIG_IGN); print(flush=True); time.sleep(300)"
    child = python(code, tmp_path / "log")
    pid = child.pid
    eventually((tmp_path / "log").exists)
    child.stop()
    assert not psutil.pid_exists(pid)


def test_repeated_deaths_lengthen_the_pause_up_to_a_limit(monkeypatch, caplog):
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s)
    monkeypatch.setattr(children, "time", clock)
    child = python("raise SystemExit(3)")
    restarts_s = []
    while len(restarts_s) < 7:
        eventually(lambda: not child.alive)
        while not child.revive():
            clock.now_s += 0.25
        restarts_s.append(clock.now_s)
    child.stop()
    assert restarts_s == [0, 0.25, 0.75, 1.75, 3.75, 7.75, 11.75]
    assert caplog.messages[0] == "The worker ended with status 3; restarting it."


def test_the_log_is_bounded_and_keeps_the_latest_output(tmp_path):
    child = python("import sys; print('x' * 5_000_000, flush=True); sys.exit('last words')", tmp_path / "log")
    eventually(lambda: not child.alive)
    child.stop()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log", "log.1"]
    assert max(path.stat().st_size for path in tmp_path.iterdir()) <= children.MAX_LOG_BYTES
    assert (tmp_path / "log").read_text().endswith("last words\n")


def test_without_a_log_a_child_never_writes_to_standard_output(capfd):
    child = python("print('progress')")
    eventually(lambda: not child.alive)
    assert capfd.readouterr() == ("", "progress\n")
