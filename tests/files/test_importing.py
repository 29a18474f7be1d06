"""Files into the store, and out of it again."""

import csv
import random

import pytest

from farmfork.scenarios.world import World
from farmfork_cloud.operations import sites
from farmfork_cloud.operations.importing import import_readings, preview_readings
from farmfork_cloud.operations.readings import export
from farmfork_cloud.records import Device, Gateway
from farmfork_protocols.base import id_for
from farmfork_protocols.errors import InputError
from farmfork_protocols.series import Block
from farmfork_runtime.tables.logs import open_logs
from farmfork_runtime.tables.options import LogOptions

LOG = "time,device,temperature_c,defrost\n2026-03-14T00:00Z,a,5,0\n2026-03-14T00:00Z,b,-20,\n"


@pytest.fixture
def load(world, tmp_path):
    def load(text, device=None, **options):
        (path := tmp_path / "log.csv").write_text(text)
        with open_logs(path, LogOptions(device=device)) as logs:
            foreseen = preview_readings(world.session, logs)
            assert import_readings(world.session, logs, "sensor", **options) == foreseen
        return foreseen.added, foreseen.unchanged, foreseen.conflicts

    return load


def exported(world, *arguments):
    return "".join(export(world.session, *arguments).csv())


def test_importing_twice_changes_nothing_and_stored_values_win_unless_replaced(world, load):
    assert load(LOG) == (3, 0, 0)
    first = exported(world)
    assert (load(LOG), load(LOG.replace(",5,", ",6,")), exported(world)) == ((0, 3, 0), (0, 2, 1), first)
    assert load(LOG.replace(",5,", ",6,").replace("-20,", "-20,1"), replace=True) == (1, 2, 1)
    assert exported(world) == first.replace("5.0", "6.0").replace(",,", ",1.0,")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOG + "2026-03-14T00:05Z,a,5,0,9\n", "line 4"),
        (LOG + f"2026-03-14T00:05Z,{'c' * 201},5,0\n", "printable"),
        ("time,defrost\n2026-03-14T00:00Z,1\n", "--device"),
    ],
)
def test_a_refused_file_stores_nothing(world, tmp_path, text, message):
    (path := tmp_path / "log.csv").write_text(text)
    with pytest.raises(InputError, match=message), open_logs(path) as logs:
        import_readings(world.session, logs, "sensor")
    assert world.session.records.find(Device).items == [] and world.stores.series.quantities("a") == []


def test_an_export_is_safe_in_a_spreadsheet_and_imports_again_to_the_same_values(world, load, tmp_path):
    names = ["=1+1", "'=2", "@home", "-80", "'t Hoekje", 'a;b|c,"d"', "007", "1,5", "NA", "#2", "Kühl 冷"]
    chance = random.Random(0)
    with World(tmp_path / "other") as other:
        for name in names:
            other.session.records.insert(Device(id=id_for(name), time_ms=0, name=name, device_kind="sensor"))
            columns = {
                "mass_g": [1.234, 1e-07, chance.random()],
                chance.choice(["stem_um", "power_w"]): [None, -0.5, 1e6],
            }
            other.stores.series.write(
                [Block(id_for(name), [0, 1_773_446_400_001, 1_773_446_460_000], columns)]
            )
        everything, one = exported(other), exported(other, ["NA"])
    assert not any(row["device"].startswith(tuple("=+-@")) for row in csv.DictReader(everything.splitlines()))
    load(everything)
    assert exported(world) == everything
    load(one, "copy")
    assert exported(world, ["copy"]) == one


def test_the_api_exports_devices_and_sites_for_a_period(world, load, admin):
    sites.set_site(world.session, "Quay", "UTC")
    world.session.records.insert(Gateway(id="quay", time_ms=0, name="quay", site="Quay"))
    world.session.records.insert(Device(id="b", time_ms=0, name="b", device_kind="sensor", gateway="quay"))
    load(LOG + "2026-03-15T00:00Z,b,-21,\n")

    def rows(**query):
        return [row[1:] for row in csv.reader(admin.get("/v1/readings.csv", params=query).text.splitlines())]

    assert rows(site="Quay", start="2026-03-15T00:00Z") == [["device", "temperature_c"], ["b", "-21.0"]]
    assert rows(device=["b", "a"], end="2026-03-15T00:00Z")[1:] == [["a", "0.0", "5.0"], ["b", "", "-20.0"]]
    assert len(rows()) == 4
    assert admin.get("/v1/readings.csv", params={"site": "Moon"}).status_code == 404
