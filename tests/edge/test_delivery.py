import random

import pytest

from farmfork.scenarios.world import START_S
from farmfork_cloud.operations.sites import set_site
from farmfork_cloud.records import StoredEvent
from farmfork_edge.messages import CLOUD, DEVICES, Upload
from farmfork_edge.settings import UplinkSettings
from farmfork_protocols.base import digest_of, to_iso
from farmfork_protocols.errors import Unavailable
from farmfork_protocols.uplink import MAX_FRAME_BYTES
from tests.worlds import events, local_health, publish, reported, restart, stored

NOON = "2026-06-01T12:00:00Z"


@pytest.fixture
def gateway(world):
    gateway = world.add_gateway("shop")
    gateway.add_device("probe")
    world.run(5)
    return gateway


def count_up(world, device, numbers, every_s=1.0):
    for number in numbers:
        device.send({"energy_wh": number})
        world.run(every_s)


def spy_on_uplink(world):
    frames, arrive = [], world.arrive
    world.arrive = lambda topic, payload: (frames.append((topic, payload)), arrive(topic, payload))
    return frames


def test_1500_broken_messages_are_counted_and_kept_and_stop_nothing(world, gateway):
    for number in range(1500):
        gateway.publish("probe", b'{"temperature_c": %d' % number)
    publish(gateway, "probe", temperature_c=3.5)
    world.run(15)
    assert stored(world, "probe") == [3.5]
    assert reported(world, gateway).counts["rejected"] == 1500
    kept = events(world, "rejected")
    assert {event["payload"] for event in kept} == {f'{{"temperature_c": {number}' for number in range(1500)}
    assert {event["reason"] for event in kept} == {"malformed"}


@pytest.mark.parametrize(
    ("payload", "reason"),
    [
        (b"\xff\xfe", "malformed"),
        (b"[" * 50_000, "malformed"),
        (b"3.5", "malformed"),
        (b" " * 200_000 + b"{}", "oversized"),
        (b'{"temperature_c": NaN}', "no_value"),
        (b'{"temperature_c": 1e999}', "no_value"),
        (b'{"temperature_c": "-inf"}', "no_value"),
        (b'{"temperature_c": "3,5"}', "not_a_number"),
        (b'{"temperature_c": -127}', "sentinel"),
        (b'{"temperature_c": 6553.2}', "out_of_range"),
        (b'{"temp": 3}', "unknown_quantity"),
        (b'{"temperature_c": 3, "time": "yesterday"}', "bad_time"),
        (b"{}", "empty"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_message_is_kept_with_its_reason(world, gateway, payload, reason):
    gateway.publish("probe", payload)
    publish(gateway, "probe", temperature_c=4)
    world.run(5)
    assert stored(world, "probe") == [4]
    assert [(event["device"], event["reason"]) for event in events(world, "rejected")] == [("probe", reason)]


def test_a_bad_value_does_not_spoil_its_neighbour(world, gateway):
    gateway.publish("probe", b'{"temperature_c": NaN, "humidity_pct": 55.1}')
    world.run(5)
    assert world.stores.series.read("probe").columns == {"humidity_pct": [55.1]}


def test_a_flood_of_rejects_is_counted_past_what_is_kept(world, gateway):
    for _ in range(2300):
        gateway.publish("probe", b"x")
    world.run(310)
    assert len(events(world, "rejected")) == 2000
    assert [(loss["cause"], loss["count"]) for loss in events(world, "loss")] == [("reject_flood", 300)]


def test_a_link_that_swallows_traffic_for_a_minute_loses_nothing(world, gateway):
    count_up(world, gateway.devices["probe"], range(10))
    gateway.set_link(CLOUD, "swallowing")
    count_up(world, gateway.devices["probe"], range(10, 70))
    assert len(stored(world, "probe", "energy_wh")) <= 10
    gateway.set_link(CLOUD, "up")
    count_up(world, gateway.devices["probe"], range(70, 90))
    world.run(10)
    assert stored(world, "probe", "energy_wh") == list(range(90))


def test_a_database_outage_with_an_ingest_restart_leaves_no_gap(world, gateway, monkeypatch):
    def fail(_):
        raise Unavailable("down")

    with monkeypatch.context() as patch:
        patch.setattr(world.stores.series, "write", fail)
        count_up(world, gateway.devices["probe"], range(30))
        world.start_cloud()
        count_up(world, gateway.devices["probe"], range(30, 60))
        assert stored(world, "probe", "energy_wh") == []
    world.run(30)
    assert stored(world, "probe", "energy_wh") == list(range(60))


def test_a_backlog_survives_an_offline_restart_and_the_same_configuration(world, gateway):
    desired = gateway.agent.downlink.desired
    gateway.set_link(CLOUD, "down")
    count_up(world, gateway.devices["probe"], range(500), every_s=0.5)
    world.run(2)
    assert len(gateway.devices["probe"].readings) == 0
    restart(gateway)
    world.run(5)
    assert local_health(gateway).backlog.readings == 500
    gateway.set_link(CLOUD, "up")
    gateway.arrive(CLOUD, *world.sender.send("shop", desired)[1:])
    world.run(20)
    assert stored(world, "probe", "energy_wh") == list(range(500))


def test_devices_are_confirmed_at_once_with_the_uplink_down(world, gateway):
    gateway.set_link(CLOUD, "swallowing")
    for number in range(50):
        count_up(world, gateway.devices["probe"], [number], every_s=1.5)
        assert len(gateway.devices["probe"].readings) == 0
    assert "duplicates" not in local_health(gateway).counts


def test_frames_delivered_three_times_count_once(world, gateway):
    frames = spy_on_uplink(world)
    count_up(world, gateway.devices["probe"], range(5))
    gateway.publish("probe", b"broken")
    world.run(5)
    for frame in frames * 2:
        world.arrive(*frame)
    world.run(2)
    assert stored(world, "probe", "energy_wh") == list(range(5))
    assert len(events(world, "rejected")) == 1


def test_an_overfull_outbox_drops_the_oldest_and_counts_them_and_urgent_events_survive(world):
    gateway = world.add_gateway("shop", UplinkSettings(outbox_mb=0.02))
    probe, rng = gateway.add_device("probe"), random.Random(0)
    world.run(15)
    gateway.set_link(CLOUD, "down")
    gateway.set_link(DEVICES, "down")
    gateway.set_link(DEVICES, "up")  # makes an urgent event, older than all the readings
    world.run(15)
    assert local_health(gateway).backlog.dropped == 0
    first_ms = world.now().wall_ms
    for number in range(4000):
        publish(gateway, "probe", time=to_iso(first_ms + number * 50), energy_wh=number, power_w=rng.random())
        world.run(0.5 * (number % 10 == 9))
        if number == 200:
            assert 0 < local_health(gateway).backlog.room_hours < 1
    backlog = local_health(gateway).backlog
    assert backlog.size_bytes <= 20_000 and backlog.dropped > 0
    restart(gateway)
    gateway.set_link(CLOUD, "up")
    world.run(30)
    losses = {loss["cause"]: loss for loss in events(world, "loss")}
    lost = losses["outbox_full"]["count"]
    assert stored(world, probe.name, "energy_wh") == list(range(lost, 4000))
    assert (losses["outbox_full"]["first_ms"], losses["outbox_full"]["last_ms"]) == (
        first_ms,
        first_ms + (lost - 1) * 50,
    )
    assert (
        min(loss["last_ms"] for loss in events(world, "loss") if loss["cause"] == "not_listening") < first_ms
    )


@pytest.mark.parametrize("clock", ["known", "unknown"])
def test_on_a_full_disk_the_backlog_rolls_over_and_the_loss_is_counted(world, gateway, clock):
    gateway.set_link(CLOUD, "down")
    gateway.room_bytes, rng = 0, random.Random(0)
    if clock == "unknown":
        gateway.wall_error_s = -world.network.now_s
        restart(gateway)
    for number in range(20_000):
        gateway.devices["probe"].send({"energy_wh": number, "power_w": rng.random(), "mass_g": rng.random()})
        world.run(0.5 * (number % 100 == 99))
    world.run(5)
    backlog = local_health(gateway).backlog
    assert backlog.size_bytes <= 200_000 and backlog.readings < 15_000
    gateway.set_link(CLOUD, "up")
    world.run(30)
    (lost,) = [loss["count"] for loss in events(world, "loss") if loss["cause"] == "outbox_full"]
    assert sorted(stored(world, "probe", "energy_wh")) == list(range(lost, 20_000))


def test_live_readings_pass_a_backlog_in_frames_within_the_limit(world, gateway):
    frames, probe, rng = spy_on_uplink(world), gateway.devices["probe"], random.Random(0)
    gateway.set_link(CLOUD, "down")
    for number in range(90_000):
        probe.readings.add(
            {"power_w": rng.random(), "mass_g": rng.random()}, world.network.now_s, 1_700_000_000_000 + number
        )
    while len(probe.readings):
        world.run(1)
    probe.send({"temperature_c": 9})
    world.run(2)
    gateway.set_link(CLOUD, "up")
    while not world.stores.series.latest("probe"):
        world.run(0.5)
    assert world.stores.series.count("probe", "temperature_c") == 1
    assert world.stores.series.count("probe", "power_w") < 90_000
    world.run(20)
    assert world.stores.series.count("probe", "power_w") == 90_000
    assert max(len(payload) for _, payload in frames) <= MAX_FRAME_BYTES


def test_integers_and_numeric_text_are_stored_as_floats(world, gateway):
    for value in (20, 20.1, "20.2"):
        publish(gateway, "probe", temperature_c=value)
    world.run(5)
    assert [repr(value) for value in stored(world, "probe")] == ["20.0", "20.1", "20.2"]


def test_identity_is_boot_and_seq_then_time_then_arrival(world, gateway):
    for boot, value in (("a", 1), ("a", 1), ("b", 2)):
        publish(gateway, "probe", boot=boot, seq=0, mass_g=value)
    for _ in range(2):
        publish(gateway, "probe", seq=0, power_w=5)
        publish(gateway, "probe", time=NOON, co2_ppm=400)
    publish(gateway, "probe", time=NOON, humidity_pct=50)
    world.run(5)
    columns = world.stores.series.read("probe").columns
    values = {name: [value for value in column if value is not None] for name, column in columns.items()}
    assert values == {"mass_g": [1, 2], "power_w": [5, 5], "co2_ppm": [400], "humidity_pct": [50]}


def test_numbered_readings_with_one_timestamp_are_all_kept_even_across_a_restart(world, gateway):
    for seq in range(4):
        publish(gateway, "probe", boot="a", seq=seq, time=NOON, temperature_c=seq)
        world.run(1)
        restart(gateway)
    world.run(15)
    assert stored(world, "probe") == [0, 1, 2, 3]
    assert reported(world, gateway).counts["collisions"] == 3


def test_another_value_for_a_stored_time_is_kept_aside(world, gateway):
    publish(gateway, "probe", time=NOON, temperature_c=3)
    publish(gateway, "probe", time=NOON, temperature_c=9)
    world.run(5)
    assert stored(world, "probe") == [3]
    assert [(event["reason"], "9" in event["payload"]) for event in events(world, "rejected")] == [
        ("conflict", True)
    ]


def test_a_retained_replay_without_identity_is_not_a_new_reading(world, gateway):
    gateway.publish("probe", b'{"temperature_c": 3}')
    gateway.publish("probe", b'{"temperature_c": 3}', retained=True)
    world.run(5)
    assert stored(world, "probe") == [3]


def test_a_time_without_an_offset_is_the_sites(world, gateway):
    set_site(world.session, "shop", "Europe/London")
    world.run(3)
    publish(gateway, "probe", time="2026-06-01 13:00:00", temperature_c=3)
    world.run(3)
    assert to_iso(world.stores.series.read("probe").time_ms[0]) == "2026-06-01T12:00:00+00:00"


def test_a_gap_in_the_numbers_is_reported_once_with_its_times(world, gateway):
    for seq in (0, 1, 5, 7, 6):
        publish(gateway, "probe", boot="a", seq=seq, time=1_700_000_000 + seq, temperature_c=3)
    for seq in range(8, 20):
        world.run(100)
        publish(gateway, "probe", boot="a", seq=seq, temperature_c=3)
    (gap,) = events(world, "loss")
    assert (gap["cause"], gap["count"]) == ("sequence_gap", 3)
    assert (gap["first_ms"], gap["last_ms"]) == (1_700_000_001_000, 1_700_000_005_000)


def test_the_agents_downtime_is_recorded_as_a_possible_gap(world, gateway):
    world.run(30)
    gateway.kill()
    down_ms = world.now().wall_ms
    world.run(600)
    gateway.start()
    world.run(15)
    (gap,) = events(world, "loss")
    assert gap["cause"] == "not_listening"
    assert down_ms - 11_000 <= gap["first_ms"] <= down_ms + 1000
    assert gap["last_ms"] == pytest.approx(down_ms + 600_000, abs=2000)


def errors_s(world, taken_s):
    return [
        abs(time_ms / 1000 - taken)
        for time_ms, taken in zip(world.stores.series.read("probe").time_ms, taken_s, strict=True)
    ]


def take(world, gateway, count):
    taken_s = []
    for _ in range(count):
        taken_s.append(world.network.now_s)
        gateway.devices["probe"].send({"temperature_c": 3})
        world.run(60)
    return taken_s


def test_a_gateway_that_starts_offline_in_1970_dates_its_readings_rightly(world, gateway):
    gateway.set_link(CLOUD, "down")
    gateway.wall_error_s = -world.network.now_s
    restart(gateway)
    taken_s = take(world, gateway, 30)
    gateway.publish("probe", b"broken")
    world.run(100)
    gateway.set_link(CLOUD, "up")
    world.run(20)
    assert max(errors_s(world, taken_s)) < 2
    (rejected,) = world.stores.records.find(StoredEvent, {"type": "rejected"}).items
    assert rejected.time_ms / 1000 == pytest.approx(taken_s[-1] + 60, abs=2)


def test_readings_from_before_a_restart_in_1970_are_kept_and_marked_as_estimated(world, gateway):
    gateway.set_link(CLOUD, "down")
    gateway.wall_error_s = -world.network.now_s
    restart(gateway)
    taken_s = take(world, gateway, 5)
    restart(gateway)
    taken_s += take(world, gateway, 5)
    gateway.set_link(CLOUD, "up")
    world.run(20)
    assert max(errors_s(world, taken_s)) < 65
    assert [loss["count"] for loss in events(world, "loss") if loss["cause"] == "time_estimated"] == [5]


@pytest.mark.parametrize("jump_s", [-START_S, -3600, 3600, 1e9])
def test_a_wall_clock_jump_moves_no_reading(world, gateway, jump_s):
    gateway.set_link(CLOUD, "down")
    taken_s = take(world, gateway, 3)
    gateway.wall_error_s = jump_s
    taken_s += take(world, gateway, 3)
    gateway.set_link(CLOUD, "up")
    world.run(20)
    assert max(errors_s(world, taken_s)) < 2
    assert reported(world, gateway).clock_error_s == pytest.approx(jump_s, abs=2)


@pytest.mark.parametrize("time", ["1970-01-01T00:00:09Z", "2099-01-01T00:00:00Z"])
def test_a_device_whose_clock_is_plainly_wrong_is_dated_by_arrival(world, gateway, time):
    taken_s = [world.network.now_s]
    publish(gateway, "probe", time=time, temperature_c=3)
    world.run(5)
    assert max(errors_s(world, taken_s)) < 2


def test_a_blob_goes_up_whole_through_loss_and_a_restart(world, gateway):
    data = random.Random(0).randbytes(700_000)
    world.network.loss, world.network.repeats = 0.3, 0.3
    gateway.inject(Upload(data))
    world.run(2)
    restart(gateway)
    world.run(300)
    assert world.stores.blobs.read(digest_of(data)) == data
    assert [path.name for path in (world.folder / "cloud/blobs").rglob("*") if path.is_file()] == [
        digest_of(data)
    ]


def test_one_box_that_starts_in_1970_dates_its_readings_once_its_clock_is_set(world, gateway):
    world.wall_error_s = gateway.wall_error_s = -world.network.now_s
    restart(gateway)
    publish(gateway, "probe", time=world.network.now_s - 10, temperature_c=3)
    taken_s = [world.network.now_s - 10, *take(world, gateway, 12)]
    world.wall_error_s = gateway.wall_error_s = 0
    taken_s += take(world, gateway, 2)
    assert max(errors_s(world, taken_s)) < 2


def test_readings_that_a_device_dropped_before_its_first_contact_are_counted(world, gateway):
    probe = gateway.devices["probe"]
    probe.readings.capacity = 10
    for _ in range(100):
        probe.send({"temperature_c": 3})
    take(world, gateway, 15)
    assert [(loss["cause"], loss["count"]) for loss in events(world, "loss")] == [("sequence_gap", 91)]
