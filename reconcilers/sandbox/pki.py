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
    """Both as PEM."""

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
    """A certificate that expires in `days`. With neither hosts nor a group it is a CA.

    Like those of older clusters, it has no key identifiers.
    """
    key = key or ec.generate_private_key(ec.SECP256R1())
    attributes = {x509.NameOID.ORGANIZATION_NAME: group, x509.NameOID.COMMON_NAME: name}
    subject = x509.Name([x509.NameAttribute(oid, value) for oid, value in attributes.items() if value])
    signer, signed_by = key, subject
    if issuer:
        loaded = serialization.load_pem_private_key(issuer.key.encode(), None)
        assert isinstance(loaded, PrivateKey)
        signer, signed_by = loaded, x509.load_pem_x509_certificate(issuer.certificate.encode()).subject
    now = datetime.now(UTC)
    builder = (
        x509.CertificateBuilder(signed_by, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now + timedelta(days=min(days, 0) - 1))
        .not_valid_after(now + timedelta(days=days))
        .add_extension(x509.BasicConstraints(ca=not (hosts or group), path_length=None), critical=True)
    )
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(_host, hosts)), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return Pair(builder.sign(signer, hashes.SHA256()).public_bytes(pem).decode(), private.decode())


def _host(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
