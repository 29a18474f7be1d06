from functools import partial

import pytest

from farmfork_simulators.modbus import serve_serial, serve_tcp
from tests.modbus.rig import Rig
from tests.servers import free_port


@pytest.fixture(params=["tcp", "serial"])
def serve(request, tmp_path):
    """Serves at the same target each time."""
    if request.param == "tcp":
        return partial(serve_tcp, port=free_port())
    return partial(serve_serial, path=tmp_path / "ttyUSB0")


@pytest.fixture
def rig():
    with Rig() as rig:
        yield rig
