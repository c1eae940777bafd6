"""A private certificate authority for tests of TLS clients."""

from datetime import UTC, datetime
from ipaddress import ip_address
from types import SimpleNamespace

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa


def create_certificates(directory, server_address="127.0.0.1", *, is_strict=False):
    """Write a CA certificate, and a server's certificate and key. Return their paths.

    Unless `is_strict`, they lack the extensions that OpenSSL's strict mode requires.
    """
    ca_key, server_key = (rsa.generate_private_key(65537, 2048) for _ in range(2))
    paths = SimpleNamespace(
        ca=directory / "ca.pem", certificate=directory / "server.pem", key=directory / "key.pem"
    )
    server_name = x509.SubjectAlternativeName([x509.IPAddress(ip_address(server_address))])
    ca_extensions, server_extensions = [x509.BasicConstraints(True, None)], [server_name]
    if is_strict:
        certificate_signing = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
        key_id = x509.SubjectKeyIdentifier.from_public_key(ca_key.public_key())
        ca_extensions += [certificate_signing, key_id]
        server_extensions += [x509.AuthorityKeyIdentifier(key_id.digest, None, None)]
    paths.ca.write_bytes(_sign_certificate("CA", ca_key, ca_extensions, ca_key))
    paths.certificate.write_bytes(
        _sign_certificate("Server", server_key, server_extensions, ca_key)
    )
    paths.key.write_bytes(
        server_key.private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
    )
    return paths


def _sign_certificate(common_name, key, extensions, ca_key):
    builder = (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={common_name}"))
        .issuer_name(x509.Name.from_rfc4514_string("CN=CA"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(datetime(2020, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(2120, 1, 1, tzinfo=UTC))
    )
    for extension in extensions:
        builder = builder.add_extension(extension, isinstance(extension, x509.BasicConstraints))
    return builder.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
