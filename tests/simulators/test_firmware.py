import pytest

from farmfork_protocols.apps.fridges import Lease
from farmfork_simulators.apps.fridges.firmware import LeaseTimer


@pytest.mark.parametrize(
    ("values", "until_s"),
    [
        ({"temperature_c": 7.2}, 190),
        ({"temperature_c": 7.3}, 10),
        ({"temperature_c": -127}, 10),
        ({}, 10),
        ({"temperature_c": 3, "door_open": 1}, 10),
        ({"temperature_c": 3, "defrost": 1}, 10),
    ],
)
def test_a_fridge_ends_its_lease_without_the_gateway_and_a_copy_does_not_restore_it(values, until_s):
    timer = LeaseTimer("boot")
    lease = Lease(boot="boot", seq=0, for_s=190, start_within_s=20, below_c=7.3).model_dump_json().encode()
    timer.note_reading(0, 0)
    timer.obey(lease, 1)
    timer.interlock(values, 10)
    timer.obey(lease, 11)
    assert timer.until_s == until_s
