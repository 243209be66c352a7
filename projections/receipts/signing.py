"""DSSE envelopes, and the Ed25519 key files that `ssh-keygen` writes."""

# The library documents these names as public, and lists them in no `__all__`.
# pyright: reportPrivateImportUsage=false

import base64
import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import UnverifiedSignatureError
from securesystemslib.signer import CryptoSigner, Signature, SSlibKey

from ...ledger.errors import BadInput
from .files import PAYLOAD_TYPE, read_bytes

_MAKE = "Make one with `ssh-keygen -t ed25519 -N '' -f KEY`."


def private_key(file: str | Path) -> CryptoSigner:
    data = read_bytes(file)
    if data.lstrip().startswith((b"ssh-", b"ecdsa-")):
        raise BadInput(f"{file} is a public key. Sign with the private one, which has no .pub.")
    try:
        key = serialization.load_ssh_private_key(data, None)
    except (TypeError, ValueError, UnsupportedAlgorithm) as error:
        if "password" in str(error):
            raise BadInput(
                f"{file} is encrypted with a passphrase. Use a key that has none. {_MAKE}"
            ) from None
        raise BadInput(f"{file} is not an OpenSSH private key. {_MAKE}") from None
    if not isinstance(key, Ed25519PrivateKey):
        raise _not_ed25519(file)
    return CryptoSigner(key, _named(key.public_key()))


def public_key(file: str | Path) -> SSlibKey:
    data = read_bytes(file)
    if b"PRIVATE KEY" in data:
        raise BadInput(f"{file} is a private key. Verify with the public one, which ends in .pub.")
    try:
        key = serialization.load_ssh_public_key(data.strip())
    except (ValueError, UnsupportedAlgorithm):
        raise BadInput(
            f"{file} is not an OpenSSH public key. Give the file whose line starts `ssh-ed25519`."
        ) from None
    if not isinstance(key, Ed25519PublicKey):
        raise _not_ed25519(file)
    return _named(key)


def envelope_of(payload: bytes, signer: CryptoSigner) -> Any:
    envelope: Any = Envelope(payload, PAYLOAD_TYPE, {})
    envelope.sign(signer)
    return envelope.to_dict()


def has_signed(key: SSlibKey, payload: bytes, signatures: Iterable[bytes]) -> bool:
    """An envelope's key ids are unsigned hints, so every signature is tried."""
    signed = Envelope(payload, PAYLOAD_TYPE, {}).pae()
    for signature in signatures:
        try:
            key.verify_signature(Signature(key.keyid, signature.hex()), signed)
        except UnverifiedSignatureError:
            continue
        return True
    return False


def _named(key: Ed25519PublicKey) -> SSlibKey:
    """Its id is the fingerprint that `ssh-keygen -l` prints."""
    line = key.public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    digest = hashlib.sha256(base64.b64decode(line.split()[1])).digest()
    return SSlibKey.from_crypto(key, "SHA256:" + base64.b64encode(digest).decode().rstrip("="))


def _not_ed25519(file: str | Path) -> BadInput:
    return BadInput(f"{file} is not an Ed25519 key, and receipts take no other kind. {_MAKE}")
