import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.encryption import DecryptionError, decrypt_bytes, encrypt_bytes, get_key_fingerprint


@given(st.binary())
def test_each_encryption_differs_and_decrypts_to_the_plaintext(plaintext):
    first, second = encrypt_bytes(plaintext), encrypt_bytes(plaintext)
    assert first != second
    assert (decrypt_bytes(first), decrypt_bytes(memoryview(second))) == (plaintext, plaintext)


def test_another_key_has_another_fingerprint_and_cannot_decrypt(settings):
    ciphertext, fingerprint = encrypt_bytes(b"secret"), get_key_fingerprint()
    settings.ENCRYPTION_SECRET = "another key"
    assert get_key_fingerprint() != fingerprint
    with pytest.raises(DecryptionError):
        decrypt_bytes(ciphertext)


def test_truncated_ciphertext_is_refused():
    ciphertext = encrypt_bytes(b"secret")
    for length in range(len(ciphertext)):
        with pytest.raises(DecryptionError):
            decrypt_bytes(ciphertext[:length])
