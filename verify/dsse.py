"""DSSE envelopes."""

import binascii
import re
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from pydantic import Field

from reperform.standards.model import Config
from reperform.verify.canonical import canonical, from_base64, parse_model
from reperform.verify.keys import PublicKey, signed_by

IN_TOTO = "application/vnd.in-toto+json"
_IN_TOTO_JSON = canonical(IN_TOTO)
# In canonical form.
_WIRE = b'{"payload":"%b","payloadType":%b,"signatures":[{"sig":"%b"}]}'
_USUAL_WIRE = re.compile(re.escape(_WIRE) % (b'([^"]*+)', re.escape(_IN_TOTO_JSON), b'([^"]*+)'))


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
        if cut := _USUAL_WIRE.fullmatch(content):
            with suppress(binascii.Error):
                usual = cls(IN_TOTO, binascii.a2b_base64(cut[1]), binascii.a2b_base64(cut[2]))
                # Bytes that are an envelope's own encoding would pass every check below.
                if usual.encode() == content:
                    return usual
        wire = parse_model(_Wire, content, what)
        payload = from_base64(wire.payload, f"the payload of {what}")
        return cls(wire.payloadType, payload, from_base64(wire.signatures[0].sig, f"the signature of {what}"))

    def is_signed_by(self, key: PublicKey) -> bool:
        return signed_by(key, self.signature, pre_authentication_encoding(self.payload_type, self.payload))

    def encode(self) -> bytes:
        kind = _IN_TOTO_JSON if self.payload_type == IN_TOTO else canonical(self.payload_type)
        return _WIRE % (b64encode(self.payload), kind, b64encode(self.signature))
