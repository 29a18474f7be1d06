import json

import numpy as np
import pytest

from farmfork_protocols.errors import InputError
from farmfork_protocols.readings import Confirmation
from farmfork_runtime.numbering import NumberedReadings


def test_only_unconfirmed_readings_are_sent_again_with_their_new_age():
    readings = NumberedReadings("boot", resend_s=5)
    for value in (np.float32(3.5), None, 4):
        readings.add({"temperature_c": value}, 0)
    assert [item["temperature_c"] for item in json.loads(*readings.due(0))] == [3.5, None, 4]
    readings.confirm(Confirmation(boot="other", seqs=[(0, 2)]))
    readings.confirm(Confirmation(boot="boot", seqs=[(0, 0), (2, 2)]))
    assert readings.due(4) == []
    assert json.loads(*readings.due(6)) == [{"temperature_c": None, "boot": "boot", "seq": 1, "age_s": 6}]


def test_a_value_that_is_no_number_is_refused_at_once():
    with pytest.raises(InputError, match="numbers"):
        NumberedReadings("boot").add({"temperature_c": object()}, 0)
