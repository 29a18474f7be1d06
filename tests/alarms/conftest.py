import uuid

import pytest

from farmfork_cloud.stores.opening import MongoSettings, open_stores
from tests.alarms.rig import Rig
from tests.inboxes import Webhook


@pytest.fixture
def rig(request, tmp_path):
    """On SQLite, unless a test passes it "mongo"."""
    mongodb = None
    if getattr(request, "param", None) == "mongo":
        mongodb = MongoSettings(url=f"{request.getfixturevalue('mongo').url}/test_{uuid.uuid4().hex}")
    with open_stores(tmp_path / "cloud", mongodb=mongodb, synced=False) as stores:
        yield Rig(stores)


@pytest.fixture
def hook(rig):
    """A webhook that is told at once."""
    with Webhook() as hook:
        rig.add_channel("on call", hook)
        yield hook
