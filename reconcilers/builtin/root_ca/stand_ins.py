"""Makes up a root for a Secret source, where a cluster is read from files that have no Secrets.

The root depends on nothing but the source, so two configurations get the same one for the same source.
"""

import hashlib
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from reconcilers.builtin.root_ca.sources import DataSource

_START = datetime(2000, 1, 1, tzinfo=UTC)
_END = datetime(2999, 1, 1, tzinfo=UTC)


def made_up_root(source: DataSource, other_cluster: str) -> bytes:
    """Gives a root whose subject names the source. Ed25519 signs with no random part, so its bytes never vary."""
    name = _name_of(source, other_cluster)
    key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(name.encode()).digest())
    # A common name holds only 64 characters.
    parts = {x509.NameOID.ORGANIZATIONAL_UNIT_NAME: name, x509.NameOID.COMMON_NAME: "stand-in"}
    subject = x509.Name([x509.NameAttribute(oid, text) for oid, text in parts.items()])
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1)
    builder = builder.not_valid_before(_START).not_valid_after(_END)
    builder = builder.add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
    return builder.sign(key, algorithm=None).public_bytes(Encoding.PEM)


def _name_of(source: DataSource, other_cluster: str) -> str:
    if source.selector:
        terms = sorted(requirement.in_short() for requirement in source.selector.requirements)
        objects = f"Secrets in {source.namespace} with {' and '.join(terms)}"
    else:
        objects = f"Secret {source.namespace}/{source.name}"
    where = f" on {other_cluster}" if other_cluster else ""
    return f"{source.key} of {objects}{where}"
