"""Opens what the cloud sends. Nothing unsigned, misaddressed or out of date goes further."""

import logging
from collections.abc import Mapping, Sequence

from farmfork_edge.messages import CLOUD, HealthChanged
from farmfork_protocols.downlink import DesiredState
from farmfork_protocols.errors import InputError
from farmfork_protocols.signing import Verifier
from farmfork_runtime.clock import Now
from farmfork_runtime.node import Received, Step

log = logging.getLogger(__name__)


class Downlink:
    name = "downlink"
    accepts = (Received,)

    def __init__(self, verifier: Verifier, state: Mapping[str, bytes]) -> None:
        self._verifier = verifier
        self.desired = DesiredState.model_validate_json(state.get("desired", b"{}"))
        self.refusal = ""  # why the latest message was refused, if it was
        self._started = False

    def step(self, now: Now, messages: Sequence[Received]) -> Step:
        step = Step([] if self._started else [self.desired])
        self._started = True
        for message in messages:
            if message.link != CLOUD:
                continue
            try:
                body = self._verifier.open(message.payload)
            except InputError as error:
                if str(error) != self.refusal:
                    log.warning("A message from the cloud was refused: %s.", error)
                self.refusal = str(error)
                continue
            self.refusal = ""
            if not isinstance(body, DesiredState):
                step.messages.append(body)
            elif body.version > self.desired.version:
                self.desired = body
                step.keep["desired"] = body.model_dump_json().encode()
                step.messages += [body, HealthChanged()]
        return step
