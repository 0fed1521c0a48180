"""DSSE envelopes."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import Field

from reperform.standards.model import Config
from reperform.verify.canonical import canonical, from_base64, parse_model, to_base64
from reperform.verify.keys import PublicKey, signed_by

IN_TOTO = "application/vnd.in-toto+json"


class _Signature(Config):
    sig: str


class _Wire(Config):
    """No other field is allowed, since the signature would not cover it."""

    payload: str
    payloadType: str
    signatures: tuple[_Signature, ...] = Field(min_length=1, max_length=1)


def pre_authentication_encoding(payload_type: str, payload: bytes) -> bytes:
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


@dataclass(frozen=True)
class Envelope:
    payload_type: str
    payload: bytes
    signature: bytes

    @classmethod
    def sealed(cls, payload: bytes, sign: Callable[[bytes], bytes]) -> "Envelope":
        return cls(IN_TOTO, payload, sign(pre_authentication_encoding(IN_TOTO, payload)))

    @classmethod
    def parse(cls, content: bytes, what: str) -> "Envelope":
        wire = parse_model(_Wire, content, what)
        payload = from_base64(wire.payload, f"the payload of {what}")
        return cls(wire.payloadType, payload, from_base64(wire.signatures[0].sig, f"the signature of {what}"))

    def is_signed_by(self, key: PublicKey) -> bool:
        return signed_by(key, self.signature, pre_authentication_encoding(self.payload_type, self.payload))

    def encode(self) -> bytes:
        signatures = [{"sig": to_base64(self.signature)}]
        return canonical(
            {"payload": to_base64(self.payload), "payloadType": self.payload_type, "signatures": signatures}
        )
