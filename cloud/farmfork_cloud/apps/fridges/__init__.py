"""Fridges in the cloud: offers, shed events and their proof."""

from farmfork_cloud.apps import CloudApp
from farmfork_protocols.apps.fridges import Limits

APP = CloudApp(
    kinds={"fridge": Limits},
    duties=[f"{__name__}.dispatcher:Dispatcher"],
    pollers=[f"{__name__}.assessing:Reassessment"],
    routers=[f"{__name__}.routes:router"],
    checks=[],
    analyses=[f"{__name__}.assessing:assess_fridges"],
)
