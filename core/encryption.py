"""Authenticated encryption of stored secrets, with a key that no database or backup holds."""

import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings

_NONCE_BYTES = 12


class DecryptionError(Exception):
    """The data was encrypted under another SECRET_KEY, or has been altered."""


def encrypt_bytes(plaintext: bytes) -> bytes:
    """Return a random nonce followed by the AES-256-GCM ciphertext of `plaintext`."""
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return nonce + _create_cipher().encrypt(nonce, plaintext, None)


def decrypt_bytes(data: bytes | memoryview) -> bytes:
    """Return the plaintext of a value from `encrypt_bytes`, or raise `DecryptionError`."""
    try:
        return _create_cipher().decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)
    except InvalidTag, ValueError:
        raise DecryptionError("data does not decrypt with this SECRET_KEY") from None


def get_key_fingerprint() -> str:
    """Return a short value that is equal on machines that have the same key."""
    return _derive_key(b"xuejian.fingerprint")[:4].hex()


def _create_cipher() -> AESGCM:
    # Stored ciphertext depends on this label.
    return AESGCM(_derive_key(b"xuejian.encryption"))


def _derive_key(label: bytes) -> bytes:
    return HKDF(SHA256(), length=32, salt=None, info=label).derive(
        settings.ENCRYPTION_SECRET.encode()
    )
