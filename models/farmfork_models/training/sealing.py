"""Finishing a bundle, so that a gateway can check that it runs there as it did here."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from farmfork_models.bundle import Bundle, pack_bundle
from farmfork_models.registry import PREDICTORS, Predictor
from farmfork_protocols.manifest import Manifest, Sample
from farmfork_runtime.plugins import load


def seal(manifest: Manifest, graphs: Mapping[str, bytes], arrays: Mapping[str, NDArray[Any]]) -> Bundle:
    """Packs a bundle, with the predictor's answers to the sample's inputs as the sample's outputs."""
    predictor: Predictor = load(PREDICTORS, manifest.app)(Bundle(pack_bundle(manifest, graphs, arrays)))
    inputs = manifest.sample.inputs
    sample = Sample(inputs=inputs, outputs=predictor.answer_sample(inputs))
    return Bundle(pack_bundle(manifest.model_copy(update={"sample": sample}), graphs, arrays))
