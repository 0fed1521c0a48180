"""Public keys, the identities that name them, and signature checks."""

import base64
import re

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed25519
from cryptography.hazmat.primitives.asymmetric.utils import encode_dss_signature

from reperform.standards.errors import IntegrityError

PublicKey = ed25519.Ed25519PublicKey | ec.EllipticCurvePublicKey
# An Ed25519 key's PEM is a fixed prefix and the key (RFC 8410), and the general reader is slow to import.
_ED25519_PEM = "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA%s\n-----END PUBLIC KEY-----\n"
_IS_ED25519_PEM = re.compile(_ED25519_PEM % "([A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=)")


def identity_of(key: ed25519.Ed25519PublicKey) -> str:
    return f"ed25519:{key.public_bytes_raw().hex()}"


def key_of(identity: str) -> ed25519.Ed25519PublicKey:
    return ed25519.Ed25519PublicKey.from_public_bytes(bytes.fromhex(identity.removeprefix("ed25519:")))


def to_pem(key: ed25519.Ed25519PublicKey) -> str:
    return _ED25519_PEM % base64.b64encode(key.public_bytes_raw()).decode()


def from_pem(pem: str) -> PublicKey:
    if usual := _IS_ED25519_PEM.fullmatch(pem):
        return ed25519.Ed25519PublicKey.from_public_bytes(base64.b64decode(usual[1]))
    from cryptography.hazmat.primitives import serialization

    try:
        key = serialization.load_pem_public_key(pem.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise IntegrityError("the key is not a PEM public key") from None
    if isinstance(key, ed25519.Ed25519PublicKey):
        return key
    if isinstance(key, ec.EllipticCurvePublicKey) and isinstance(key.curve, ec.SECP256R1):
        return key
    raise IntegrityError("the key is neither Ed25519 nor P-256")


def signed_by(key: PublicKey, signature: bytes, message: bytes) -> bool:
    try:
        if isinstance(key, ed25519.Ed25519PublicKey):
            key.verify(signature, message)
        else:
            key.verify(_as_der(signature), message, ec.ECDSA(hashes.SHA256()))
    except InvalidSignature:
        return False
    return True


def _as_der(signature: bytes) -> bytes:
    # The DSSE specification writes r and s side by side, where Sigstore writes DER.
    if len(signature) != 64:
        return signature
    return encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
