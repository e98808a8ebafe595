"""For reading certificates, and checking them against their keys."""

from reconcilers.formats.certificates import (
    EXPIRES_SOON,
    Certificate,
    KeyPair,
    find_certificates,
    holds_private_key,
    inspect_pair,
    read_certificates,
)
