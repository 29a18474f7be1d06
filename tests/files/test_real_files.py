"""Public data sets as their authors saved them, where FARMFORK_REFERENCE names a folder that holds them."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from farmfork_runtime.tables.logs import open_logs
from farmfork_runtime.tables.options import LogOptions

REFERENCE = os.environ.get("FARMFORK_REFERENCE")
# What pandas has to be told about each.
QUIRKS = {
    "neso-frequency-2019-08-09-event-window.csv": {"comment": "#"},
    "RollingSystemFrequency_20190819_1757.csv": {
        "skiprows": 1,
        "nrows": 5757,
        "names": ["kind", "time", "column 3"],
        "usecols": [1, 2],
        "dtype": {"time": str},
    },
    "CR1000X_Hazeva_Lys_DendroData.dat": {"skiprows": [0, 2, 3], "na_values": ["NAN"]},
    "TomQuality.csv": {"sep": r"[,\s]+", "engine": "python"},
}


def files():
    yield pytest.param(None, id="invented")
    for folder in ("fridges", "greenhouse", "grid", "stems") if REFERENCE else ():
        for path in sorted(Path(REFERENCE, "data", folder).rglob("*.[cd][sa][vt]")):
            yield pytest.param(path, id=f"{path.parent.name}/{path.name}")


def read_by_pandas(path):
    options = {"skipinitialspace": True} | QUIRKS.get(path.name, {})
    frame = pd.read_csv(path, **options).rename(columns=str.strip)
    times = frame.pop(
        next(name for name in frame if name == "ts" or name.lower().endswith(("time", "timestamp")))
    )
    if pd.api.types.is_numeric_dtype(times):
        times = pd.to_datetime(times, unit="D", origin="1899-12-30").dt.round("s")
    return frame.set_index(pd.to_datetime(times, utc=True).dt.as_unit("ms").astype("int64")).astype(float)


@pytest.mark.parametrize("path", list(files()))
def test_every_column_has_the_times_and_values_that_pandas_reads(path, tmp_path):
    if path is None:
        (path := tmp_path / "climate.csv").write_text(
            "Tair ,%time\n 20.5,46095\nNaN,46095.00347\n 21,46095.00694\n"
        )
    expected = read_by_pandas(path)
    # A mass may be nearly any number, so it stands in for yields, counts and the rest.
    with open_logs(path, LogOptions(mapping={name: f"{name}:mass_g" for name in expected})) as logs:
        stretches = list(logs.stretches())
    for name, column in expected.items():
        values = column[(column.abs() <= 1e8) & ~column.isin([-999, -9999])].groupby(level=0).first()
        own = [stretch for stretch in stretches if stretch.device == name]
        assert_array_equal(np.concatenate([[], *(one.time_ms for one in own)]), values.index, name)
        assert_allclose(
            np.concatenate([[], *(one.columns["mass_g"] for one in own)]), values, 1e-12, err_msg=name
        )
