"""Passes on to the built-in reconcilers what they need to read certificates and check them against their keys."""

from reconcilers.formats.certificates import (
    EXPIRES_SOON,
    Certificate,
    KeyPair,
    find_certificates,
    holds_private_key,
    inspect_pair,
    read_certificates,
)
