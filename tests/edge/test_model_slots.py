import io
import random
import zipfile

import numpy as np
import onnx
import pytest

from farmfork_cloud.operations import models
from farmfork_cloud.operations.devices import enrol_device
from farmfork_cloud.operations.sites import gateway_view
from farmfork_cloud.records import Gateway, Model
from farmfork_edge.messages import CLOUD
from farmfork_models.bundle import Bundle, pack_bundle
from farmfork_models.registry import trainer
from farmfork_protocols.base import digest_of
from tests.worlds import events, local_health, reported, restart


def variant(name="", change=None, padding=0):
    """The starter under another name, and so another hash."""
    starter = Bundle(trainer("fridges").starter())
    archive = zipfile.ZipFile(io.BytesIO(starter.data))
    graphs = {
        member[:-5]: onnx.load_from_string(archive.read(member))
        for member in archive.namelist()
        if member.endswith(".onnx")
    }
    arrays = {
        member[:-4]: starter.array(member[:-4]) for member in archive.namelist() if member.endswith(".npy")
    }
    for graph in graphs.values() if change else ():
        change(graph)
    arrays["padding"] = np.frombuffer(random.Random(0).randbytes(padding), np.uint8)
    manifest = starter.manifest.model_copy(update={"data": name})
    return pack_bundle(manifest, {name: graph.SerializeToString() for name, graph in graphs.items()}, arrays)


def ship(world, data, **options):
    """Past the cloud's own check, as if the cloud's runtime had been newer than the gateway's."""
    world.stores.blobs.put(digest_of(data), data)
    world.stores.records.insert(Model(id=digest_of(data), app="fridges", method="", data="", figures=[]))
    models.deploy(world.session, digest_of(data), **options)
    return digest_of(data)


@pytest.fixture
def gateway(world):
    """One fridge that sends two readings a second, scored by a first model."""
    gateway = world.add_gateway("shop")
    fridge = gateway.add_device("dairy", "fridge")
    enrol_device(world.session, "dairy", {"limit_c": 8})
    gateway.first = ship(world, variant("v1"))
    world.run(10)
    world.each_tick.append(lambda: fridge.send({"temperature_c": 3}, timed=True))
    world.run(5)
    return gateway


def scored_by(world):
    """The model of each reading, in time order. Fails if any was skipped or scored twice."""
    world.each_tick.clear()
    world.run(15)
    series = world.stores.series
    scores = sorted(
        (time_ms, model)
        for model in series.models("dairy")
        for time_ms in series.read("dairy", model=model).time_ms
    )
    assert [time_ms for time_ms, _ in scores] == series.read("dairy").time_ms
    return [
        model for (_, model), (_, before) in zip(scores, [(0, ""), *scores], strict=False) if model != before
    ]


def running(world):
    view = gateway_view(world.session, world.stores.records.get(Gateway, "shop"))
    return view.desired_models[0].current, view.reported.slots[0].current


def test_three_versions_and_a_rollback_swap_under_load_and_each_prediction_names_its_model(world, gateway):
    shipped = [gateway.first]
    for name in ("v2", "v3"):
        shipped.append(ship(world, variant(name)))
        world.run(10)
        assert running(world) == (shipped[-1], shipped[-1])
    world.stores.blobs.delete(shipped[1])  # the gateway still has it
    models.roll_back(world.session, "fridges")
    world.run(10)
    assert running(world) == (shipped[1], shipped[1])
    assert scored_by(world) == [*shipped, shipped[1]]


def test_bad_bundles_are_refused_with_reasons_and_the_old_model_serves_throughout(world, gateway):
    def widen(graph):
        graph.graph.input[0].type.tensor_type.shape.dim[-1].dim_value += 1

    bad = {
        "IR version": variant(change=lambda graph: setattr(graph, "ir_version", 99)),
        "truncated": variant()[:-100],
        "sample": variant(change=widen),
    }
    for cause, data in bad.items():
        digest = ship(world, data)
        world.run(10)
        assert running(world) == (digest, gateway.first)
        assert cause in reported(world, gateway).slots[0].refused[digest]
    assert [event["state"] for event in events(world, "model")] == [
        "running",
        "refused",
        "refused",
        "refused",
    ]
    assert scored_by(world) == [gateway.first]


def test_a_bundle_that_is_not_the_signed_one_is_refused(world, gateway):
    digest = ship(world, variant("v2"))
    world.stores.blobs.delete(digest)
    world.stores.blobs.put(digest, variant("impostor"))
    world.run(10)
    assert "hash" in reported(world, gateway).slots[0].refused[digest]


def test_a_restart_offline_scores_from_the_first_reading(world, gateway):
    gateway.set_link(CLOUD, "down")
    restart(gateway)
    world.run(5)
    assert local_health(gateway).slots[0].current == gateway.first
    gateway.set_link(CLOUD, "up")
    assert scored_by(world) == [gateway.first]


def test_a_download_resumes_after_a_restart(world, gateway, monkeypatch):
    offsets, read = [], world.stores.blobs.read
    monkeypatch.setattr(
        world.stores.blobs,
        "read",
        lambda name, offset, size: offsets.append(offset) or read(name, offset, size),
    )
    digest = ship(world, variant("large", padding=1_000_000))
    while len(offsets) < 6:
        world.run(0.5)
    restart(gateway)
    world.run(30)
    assert running(world) == (digest, digest)
    assert offsets == sorted(offsets) and len(offsets) <= 13


def test_a_shadow_predicts_beside_the_current_model_and_a_device_can_have_its_own(world, gateway):
    shadow = ship(world, variant("shadow"), shadow=True)
    world.run(10)
    assert reported(world, gateway).slots[0].current == gateway.first
    own = ship(world, variant("own"), target="dairy")
    world.run(15)
    latest = {
        model: world.stores.series.read("dairy", model=model).time_ms[-1]
        for model in (gateway.first, shadow, own)
    }
    assert latest[gateway.first] < latest[own] == latest[shadow]


def test_a_model_that_fails_on_live_input_stops_no_reading(world, gateway, monkeypatch):
    monkeypatch.setattr("farmfork_models.apps.fridges.predictor.FridgePredictor.predict", lambda *_: 1 / 0)
    world.run(400)
    assert len(world.stores.series.read("dairy").time_ms) > 790
    assert local_health(gateway).apps["fridges"]["fridges"]["dairy"]["spare_s"] == 0


def test_rolling_back_a_devices_own_model_returns_it_to_the_estates(world, gateway):
    own = ship(world, variant("own"), target="dairy")
    world.run(10)
    models.roll_back(world.session, "fridges", target="dairy")
    world.run(10)
    assert scored_by(world) == [gateway.first, own, gateway.first]
