"""Fridges in the cloud: shed events and their dispatcher."""

from farmfork_cloud.apps import CloudApp
from farmfork_cloud.apps.fridges.dispatcher import Dispatcher
from farmfork_protocols.apps.fridges import Limits

APP = CloudApp(
    kinds={"fridge": Limits},
    duties=lambda records, sender: [Dispatcher(records, sender)],
    router="farmfork_cloud.apps.fridges.routes:router",
)
