"""Fridges in the console: demand response, and their parts of the overview and of site and device pages."""

from farmfork_cloud.apps.fridges.console import demand, fridge, hardware, shed, site
from farmfork_cloud.console.frame import Extension, MenuItem

EXTENSION = Extension(
    pages={
        "/sheds": demand.demand_page,
        "/sheds/{shed}": shed.shed_page,
        "/hardware": hardware.hardware_page,
    },
    actions=[*demand.ACTIONS, *shed.ACTIONS, *fridge.ACTIONS, *site.ACTIONS, *hardware.ACTIONS],
    menu=[MenuItem("Demand response", "/sheds"), MenuItem("Fridge hardware", "/hardware")],
    overview=demand.overview_sections,
    site=site.site_sections,
    device=fridge.fridge_sections,
    shades=fridge.holds,
)
