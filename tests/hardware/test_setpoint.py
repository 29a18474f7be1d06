"""Shedding a Modbus controller by raising its set point."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from farmfork_cloud.operations import devices
from farmfork_edge.apps.fridges.hardware.shifter import Shifter
from farmfork_edge.messages import MODBUS, Measured, Reading
from farmfork_protocols.apps.fridges import Limits
from farmfork_protocols.downlink import DesiredDevice
from farmfork_protocols.errors import InputError
from farmfork_protocols.modbus.profile import built_in
from farmfork_protocols.modbus.source import ModbusSource, Tcp
from farmfork_protocols.readings import Decoded
from farmfork_protocols.sources import Source
from tests.hardware.rig import Shop, new_judge
from tests.worlds import restart

USUAL_C, RAISED_C = -23.5, -20.5
SHIFT = {"setpoint_c": USUAL_C, "differential_k": 3, "shift_k": 3}


def controller(*, writable=True):
    modbus = ModbusSource(target=Tcp(host="127.0.0.1"), profile=built_in("ekc202b"), writable=writable)
    return Source(adapter="modbus", modbus=modbus)


class ControllerShop(Shop):
    """In place of the poller, which the simulated world does not run."""

    def __init__(self, world, **options):
        super().__init__(world, new_judge())
        self.setpoint_c, self.writes = USUAL_C, []
        devices.add_device(self.session, "dairy", "fridge", source=controller(**options))
        self.enrol(**SHIFT)
        world.each_tick.append(self._tick)
        world.run(400)

    def _tick(self):
        if self.now_s % 10 == 0:
            self.judge.advance(self.now_s - self.judge.time_s)
            read = self.judge.fleet.read()[0]
            values = {name: read[name] for name in ("temperature_c", "compressor")}
            self.gateway.inject(Measured("dairy", Decoded(values | {"setpoint_c": self.setpoint_c})))

    def set(self, setpoint_c):
        self.setpoint_c = setpoint_c
        self.judge.fleet.shift_setpoint(0, setpoint_c - USUAL_C)

    def take(self, message):
        assert (message.link, message.topic) == (MODBUS, "dairy")
        self.writes.append(json.loads(message.payload)["setpoint_c"])
        self.set(self.writes[-1])

    def shed(self):
        self.order_shed(40)
        self.until(lambda: self.writes)
        self.world.run(30)


def test_an_event_costs_two_writes_and_saves_energy(world):
    shop = ControllerShop(world)
    shop.shed()
    start_s = shop.now_s
    world.run(2400)
    assert shop.writes == [RAISED_C, USUAL_C]
    assert shop.ends()[0] in ("shift_spent", "max_off") and len(shop.ends()) == 1
    with_shed_kw, without_kw = shop.judge.mean_kw(start_s, start_s + 900)
    assert with_shed_kw < 0.75 * without_kw and shop.judge.breaches == 0


def test_a_shift_is_undone_after_a_restart(world):
    shop = ControllerShop(world)
    shop.shed()
    restart(shop.gateway)
    world.run(15)
    assert shop.writes == [RAISED_C, USUAL_C]


def test_a_set_point_that_someone_has_changed_is_left_alone(world):
    shop = ControllerShop(world)
    shop.shed()
    shop.gateway.kill()
    shop.set(-22)
    shop.gateway.start()
    world.run(600)
    assert shop.writes == [RAISED_C] and shop.hardware().blocked == "setpoint_changed"


def test_a_read_only_controller_is_never_written(world):
    shop = ControllerShop(world, writable=False)
    shop.order_shed()
    world.run(300)
    assert shop.writes == [] and shop.state()["blocked"] == "no_shift"


def test_a_shift_that_is_not_safe_for_good_is_refused(world):
    shop = ControllerShop(world)
    with pytest.raises(InputError, match=r"never undone.*shift_k must be under 4\.\d\d"):
        shop.enrol(shift_k=4.5)
    with pytest.raises(InputError, match="differential_k"):
        shop.enrol(shift_k=1, differential_k=None)


@pytest.mark.parametrize("freezer", [False, True])
def test_the_largest_allowed_shift_keeps_the_air_under_its_limit_for_good(freezer):
    judge = new_judge(freezer=freezer)
    fleet = judge.fleet
    plain = fleet.limits(0).model_dump() | SHIFT | {"setpoint_c": fleet.build.cut_out_c[0], "shift_k": 0.1}
    shift_k = 0.099 + plain["limit_c"] - Limits(**plain).shifted_peak_c
    fleet.shift_setpoint(0, Limits(**plain | {"shift_k": shift_k}).shift_k)
    fleet.advance(6 * 3600)
    peak_c = max(fleet.air_c[0] for _ in fleet.steps(6 * 3600))
    assert plain["limit_c"] - 2 < peak_c < plain["limit_c"]


LIMITS = Limits(limit_c=-15, warming_c_per_min=0.4, **SHIFT)
DESIRED = DesiredDevice(kind="fridge", password_hash="", source=controller())


def new_shifter(now_s, kept=None, device=DESIRED):
    shifter = Shifter("dairy", now_s, kept)
    shifter.enrol(device, LIMITS)
    return shifter


def test_a_probe_that_reads_low_takes_from_the_room_for_a_shift():
    calibrated = DESIRED.model_copy(update={"offsets": {"temperature_c": 1.5}})
    assert new_shifter(0, device=calibrated).state(0).blocked == "shift_unsafe"


MOVES = st.sampled_from(["poll"] * 3 + ["grant"] * 2 + ["release", "restart", "new_disk", "hour", "lose"])


@settings(max_examples=150)
@given(st.lists(MOVES, min_size=5, max_size=40))
def test_no_restart_or_lost_write_ratchets_the_set_point(moves):
    now_s, setpoint_c, shifter, losing = 0, USUAL_C, new_shifter(0), False
    for move in [*moves, "hour", "poll", "hour", "poll"]:
        now_s, writes = now_s + (3600 if move == "hour" else 10), []
        if move == "poll":
            values = {"temperature_c": -22, "compressor": 0, "setpoint_c": setpoint_c}
            writes = shifter.observe(now_s, Reading("dairy", None, values, 0))
        elif move in ("grant", "release"):
            writes = shifter.grant(now_s, now_s + 60 * (move == "grant"))
        elif move in ("restart", "new_disk"):
            shifter = new_shifter(now_s, shifter.shift if move == "restart" else None)
        for write in writes:
            asked_c = json.loads(write.payload)["setpoint_c"]
            assert asked_c in (USUAL_C, RAISED_C)
            setpoint_c = setpoint_c if losing else asked_c
        losing = move == "lose" or (losing and not writes)
    assert setpoint_c == USUAL_C or "new_disk" in moves


def test_a_shift_that_the_controller_rounds_is_undone(world):
    shop = ControllerShop(world)
    hold = shop.set
    shop.set = lambda setpoint_c: hold(-20.0 if setpoint_c == RAISED_C else setpoint_c)
    shop.shed()
    world.run(60)
    assert shop.writes == [RAISED_C, USUAL_C]


def test_one_odd_poll_does_not_leave_a_shift_standing(world):
    shop = ControllerShop(world)
    shop.shed()
    world.run(70)
    shop.gateway.inject(Measured("dairy", Decoded({"temperature_c": -22, "setpoint_c": 0})))
    world.run(60)
    assert shop.writes == [RAISED_C, USUAL_C]
