"""The model for the first day: the headroom times one fixed rate, with no bound."""

import numpy as np

from farmfork_models.apps.fridges.inputs import FLEET_SLOTS
from farmfork_models.apps.fridges.predictor import SHIPPED
from farmfork_models.apps.fridges.training.graphs import rate_graph
from farmfork_models.training.export import export
from farmfork_models.training.sealing import seal
from farmfork_protocols.apps.fridges import APP
from farmfork_protocols.manifest import Manifest, Sample

# Two published display cases (Larsen's by day and by night, and ORNL's) take 42 to 107 s a kelvin to 8 °C.
TYPICAL_S_PER_K = 75.0


def starter() -> bytes:
    manifest = Manifest(
        app=APP,
        method="starter",
        data="none: a fixed rate, typical of published display cases",
        sample=Sample(inputs=[["fridge", [0], [4.0], 8.0, False]], outputs=[]),
    )
    graph = rate_graph(np.full(FLEET_SLOTS, TYPICAL_S_PER_K))
    return seal(manifest, {SHIPPED: export(graph)}, {}).data
