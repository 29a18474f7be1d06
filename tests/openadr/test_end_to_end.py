"""From the VTN through the dispatcher and guard to simulated fridges."""

from contextlib import closing

from farmfork.scenarios.world import START_S
from farmfork.scenarios.world_store import WorldStore
from farmfork_simulators.apps.fridges.fleet import Conditions, Fleet
from tests.openadr.rig import NOW, Rig


def test_an_event_holds_fridges_off_until_it_vanishes(world, vtn):
    quiet = Conditions(doors=False, restocking=False, defrosts=False)
    fleet = Fleet(4, 3, start_s=START_S, conditions=quiet, freezer_share=1)
    store = WorldStore(world.add_gateway("shop"), fleet)
    world.run(600)
    rig = Rig(world, vtn)
    rig.connect(targets={})
    world.each_tick.append(rig.ven)
    with closing(rig.ven):
        rig.put("e", NOW, [3], each="P9999Y")
        world.run(120)
        assert fleet.held.any()
        vtn.events.clear()
        world.run(90)
    assert not fleet.held.any() and store.judge.breaches == 0 and rig.problems() == ""
