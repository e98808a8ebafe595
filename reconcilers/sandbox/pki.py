"""Makes throw-away keys and certificates for the control plane, the demo and the tests."""

import ipaddress
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

PrivateKey = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey


class Pair(NamedTuple):
    """A pair is a certificate and its private key, both as PEM."""

    certificate: str
    key: str


def issue(
    name: str,
    *,
    days: int = 365,
    hosts: Sequence[str] = (),
    group: str = "",
    issuer: Pair | None = None,
    key: PrivateKey | None = None,
) -> Pair:
    """Makes a certificate that expires in `days`. With neither hosts nor a group, it is a CA.

    With no issuer, it signs itself. Like those of older clusters, it has no key identifiers.
    """
    key = key or ec.generate_private_key(ec.SECP256R1())
    subject = _subject(name, group)
    signing_key = _key_of(issuer) if issuer else key
    issuer_name = _subject_of(issuer) if issuer else subject
    is_authority = not hosts and not group
    now = datetime.now(UTC)
    end = now + timedelta(days=days)
    start = min(now, end) - timedelta(days=1)  # one that has expired must still begin before it ends
    builder = (
        x509.CertificateBuilder(issuer_name, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(start)
        .not_valid_after(end)
        .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
    )
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
    return _as_pem(builder.sign(signing_key, hashes.SHA256()), key)


def _subject(name: str, group: str) -> x509.Name:
    attributes = {x509.NameOID.ORGANIZATION_NAME: group, x509.NameOID.COMMON_NAME: name}
    return x509.Name([x509.NameAttribute(oid, value) for oid, value in attributes.items() if value])


def _key_of(pair: Pair) -> PrivateKey:
    key = serialization.load_pem_private_key(pair.key.encode(), None)
    assert isinstance(key, PrivateKey)
    return key


def _subject_of(pair: Pair) -> x509.Name:
    return x509.load_pem_x509_certificate(pair.certificate.encode()).subject


def _as_pem(certificate: x509.Certificate, key: PrivateKey) -> Pair:
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Pair(certificate.public_bytes(pem).decode(), private.decode())


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
