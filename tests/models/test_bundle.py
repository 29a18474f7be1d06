import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import onnx
import pytest

from farmfork_models import bundle as bundle_module
from farmfork_models.apps.fridges.predictor import HORIZON_S, Case, Forecast
from farmfork_models.apps.fridges.training.graphs import rate_graph
from farmfork_models.bundle import Bundle, pack_bundle
from farmfork_models.history import History
from farmfork_models.registry import open_predictor, trainer
from farmfork_models.training.export import export
from farmfork_protocols.base import digest_of
from farmfork_protocols.errors import InputError
from farmfork_protocols.series import Block

STARTER = trainer("fridges").starter()


def member(name):
    return zipfile.ZipFile(io.BytesIO(STARTER)).read(name)


def zipped(**changes):
    members = {"manifest.json": member("manifest.json"), "shipped.onnx": member("shipped.onnx")}
    members |= {name.replace("_", "."): data for name, data in changes.items()}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in members.items():
            if data is not None:
                archive.writestr(name, data)
    return packed.getvalue()


def with_manifest(**changes):
    return zipped(manifest_json=json.dumps(json.loads(member("manifest.json")) | changes))


def with_graph(change):
    model = onnx.load_from_string(member("shipped.onnx"))
    change(model)
    return zipped(shipped_onnx=model.SerializeToString())


def with_rate(s_per_k):
    return zipped(shipped_onnx=export(rate_graph(np.full(2, s_per_k))))


def widen(model):
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 99


def test_packing_is_deterministic_and_keeps_arrays():
    manifest = Bundle(STARTER).manifest
    arrays = {"a": np.arange(3), "b": np.eye(2)}
    data = pack_bundle(manifest, {}, arrays)
    assert data == pack_bundle(manifest, {}, dict(reversed(arrays.items())))
    assert {info.date_time[0] for info in zipfile.ZipFile(io.BytesIO(data)).infolist()} == {1980}
    bundle = Bundle(data)
    assert (bundle.digest, bundle.manifest) == (digest_of(data), manifest)
    assert bundle.array("b").tolist() == [[1, 0], [0, 1]]


REFUSALS = {
    "not a zip": b"temperature_c\n3.2\n",
    "truncated": STARTER[:-30],
    "checksum": zipped().replace(b"starter", b"stArter"),
    "no manifest.json": zipped(manifest_json=None),
    "manifest is not valid": zipped(manifest_json=b"{"),
    "newer format": with_manifest(format=2),
    "no application named 'toasters'": with_manifest(app="toasters"),
    "no sample": with_manifest(sample={"inputs": [], "outputs": []}),
    "sample are not valid": with_manifest(sample={"inputs": ["x"], "outputs": []}),
    "no shipped.onnx": zipped(shipped_onnx=None),
    "does not load": zipped(shipped_onnx=b"junk"),
    "IR version: 99": with_graph(lambda model: setattr(model, "ir_version", 99)),
    "fails on its own sample.*99": with_graph(widen),
    "differ": with_rate(76.0),
    "not finite": with_rate(np.inf),
}


@pytest.mark.parametrize("cause", REFUSALS)
def test_a_bad_bundle_is_refused_quietly_with_its_cause(cause, capfd):
    with pytest.raises(InputError, match=cause):
        open_predictor(Bundle(REFUSALS[cause]))
    assert capfd.readouterr() == ("", "")


def test_damage_to_any_byte_is_refused_or_harmless():
    for place in range(len(STARTER)):
        damaged = bytearray(STARTER)
        damaged[place] ^= 0xFF
        try:
            predictor = open_predictor(Bundle(bytes(damaged)))
        except InputError:
            continue
        assert predictor.predict([Case("a", [0], [6.0], 8)]) == [Forecast(150, None)]


def test_a_bundle_that_unpacks_too_large_is_refused(monkeypatch):
    data = pack_bundle(Bundle(STARTER).manifest, {}, {"zeros": np.zeros(10_000)})
    monkeypatch.setattr(bundle_module, "MAX_BUNDLE_BYTES", 10 * len(data))
    with pytest.raises(InputError, match="too large"):
        Bundle(data)


def test_a_pickled_array_is_refused():
    saved = io.BytesIO()
    np.save(saved, np.array([{}], dtype=object))
    with pytest.raises(InputError, match="allow_pickle"):
        Bundle(zipped(table_npy=saved.getvalue())).array("table")


def test_the_starter_gives_the_headroom_at_a_fixed_rate_and_no_bound():
    cases = [Case("a", [0], [now_c], 8) for now_c in (4.0, 8.0, 9.0, -400.0)]
    forecasts = open_predictor(Bundle(STARTER)).predict(cases)
    assert forecasts == [Forecast(seconds, None) for seconds in (300, 0, 0, HORIZON_S)]


@pytest.mark.parametrize(
    ("action", "absent"),
    [
        ("open_predictor(Bundle(sys.stdin.buffer.read()))", {"onnx", "pandas", "scipy", "sklearn"}),
        ("trainer('fridges').starter()", {"pandas", "scipy", "sklearn"}),
    ],
)
def test_running_and_starting_need_no_heavy_imports(action, absent):
    script = f"import sys; from farmfork_models.registry import *; {action}; print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], input=STARTER, capture_output=True, check=True)
    assert not absent & set(run.stdout.decode().split())


def test_blocks_join_in_time_order_with_nan_for_no_value():
    blocks = [Block("a", [30], {"defrost": [1.0]}), Block("a", [10, 20], {"temperature_c": [3.0, None]})]
    history = History.from_blocks("a", blocks, {})
    assert history.time_ms.tolist() == [10, 20, 30]
    np.testing.assert_equal(history.columns["temperature_c"], [3, np.nan, np.nan])
    np.testing.assert_equal(history.columns["defrost"], [np.nan, np.nan, 1])
