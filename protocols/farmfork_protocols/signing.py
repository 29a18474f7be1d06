"""Ed25519 envelopes: a version byte, the key's 8-byte name, the signature and a packed `Delivery`."""

import hashlib
from collections.abc import Iterable

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from farmfork_protocols.downlink import Body, Delivery
from farmfork_protocols.errors import InputError
from farmfork_protocols.packing import pack, unpack

_VERSION = b"\x01"
_CONTEXT = b"farmfork delivery v1\n"


def _header(public_key: bytes) -> bytes:
    return _VERSION + hashlib.sha256(public_key).digest()[:8]


class Signer:
    def __init__(self, private_key: bytes) -> None:
        self._key = Ed25519PrivateKey.from_private_bytes(private_key)
        public_key = self._key.public_key().public_bytes_raw()
        self._header = _header(public_key)
        self.public_key = public_key.hex()

    def seal(self, gateway: str, body: Body) -> bytes:
        packed = pack(Delivery(gateway=gateway, body=body))
        return self._header + self._key.sign(_CONTEXT + packed) + packed


class Verifier:
    def __init__(self, gateway: str, public_keys: Iterable[str]) -> None:
        self._gateway = gateway
        self._keys = {
            _header(key): Ed25519PublicKey.from_public_bytes(key) for key in map(bytes.fromhex, public_keys)
        }

    def open(self, envelope: bytes) -> Body:
        header, signature, packed = envelope[:9], envelope[9:73], envelope[73:]
        if header not in self._keys:
            raise InputError("it is not signed by a key that this gateway trusts")
        try:
            self._keys[header].verify(signature, _CONTEXT + packed)
        except InvalidSignature:
            raise InputError("its signature is wrong") from None
        delivery = unpack(Delivery, packed)
        if delivery.gateway != self._gateway:
            raise InputError(f"it is addressed to gateway {delivery.gateway}")
        return delivery.body
