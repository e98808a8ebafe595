"""Reads certificates as people save them. No message from here quotes its input, which may hold a key."""

import hashlib
import re
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal

from cryptography import x509
from cryptography.exceptions import InternalError, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from msgspec import Struct

from reconcilers.formats.pem import as_pem, from_base64, pem_blocks, private_key_in
from reconcilers.model.intents import Expiry

EXPIRES_SOON = timedelta(days=30)

_PRIVATE_KEY = re.compile(rb"(?:BEGIN|END)[A-Z0-9 ]{0,30} PRIVATE KEY|PuTTY-User-Key-File")
# Matches a damaged marker too, so that a block which lost part of one is noticed, not skipped.
_MARKER = re.compile(rb"-----(BEGIN|END)(?: ([A-Z0-9 #]{1,40})-----|(?= [A-Z]|\s*\Z))")
_OTHER_BLOCKS = {
    "CERTIFICATE REQUEST": "a certificate request",
    "NEW CERTIFICATE REQUEST": "a certificate request",
    "X509 CRL": "a revocation list (CRL)",
    "PUBLIC KEY": "a public key",
}
_TRUST_FORMAT = (
    "is in OpenSSL's trust format, where some certificates may be marked as distrusted, and a plain bundle would lose "
    "the marks: give a file with only the trusted ones, as plain PEM"
)
_LABELS = ("CERTIFICATE", "X509 CERTIFICATE")
_NOT_IN_PEM = bytes([0, *range(128, 256)])  # without these it is the same in any encoding, or in a mix of several
_SEQUENCE = b"\x30"  # how both a certificate and PKCS#7 begin
_UNPARSABLE = (ValueError, TypeError, KeyError, UnsupportedAlgorithm, x509.InvalidVersion, InternalError)


class BadCertificate(ValueError):
    pass


class Certificate(Struct, frozen=True):
    der: bytes
    subject: str
    expires: datetime

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.der).hexdigest()

    def names(self) -> list[str]:
        """The host names and addresses that it is for."""
        with warnings.catch_warnings(action="ignore"):
            try:
                extensions = x509.load_der_x509_certificate(self.der).extensions
                alternatives = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
            except x509.ExtensionNotFound:
                return []
            except (*_UNPARSABLE, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
                from reconcilers.formats import lax_certificates

                return lax_certificates.names(self.der)
        return [str(name.value) for name in alternatives if isinstance(name, x509.DNSName | x509.IPAddress)]

    def is_ca(self) -> bool:
        """Version 1 has no way to say so, and counts if it names itself as its issuer."""
        with warnings.catch_warnings(action="ignore"):
            try:
                loaded = x509.load_der_x509_certificate(self.der)
                if loaded.version == x509.Version.v1:
                    return loaded.issuer == loaded.subject
                return any(isinstance(e.value, x509.BasicConstraints) and e.value.ca for e in loaded.extensions)
            except (*_UNPARSABLE, x509.DuplicateExtension, x509.UnsupportedGeneralNameType):
                from reconcilers.formats import lax_certificates

                return lax_certificates.is_ca(self.der)

    def expiry(self, name: str) -> Expiry:
        return Expiry(name, self.subject, self.fingerprint, self.expires)

    @property
    def pem(self) -> str:
        return as_pem("CERTIFICATE", self.der)


def read_certificates(content: bytes) -> list[Certificate]:
    """Every certificate in PEM, DER or PKCS#7 content, in order. Anything else in it is refused."""
    text = content.translate(None, _NOT_IN_PEM)
    if holds_private_key(text):
        raise BadCertificate("it holds a private key: keep only the certificates in it")
    if not text.strip():
        raise BadCertificate("it is empty")
    certificates = _parse(content) or list(_from_pem(text))
    if not certificates:
        raise BadCertificate(f"it holds no certificate{_hint(text)}")
    return certificates


def find_certificates(content: bytes) -> Iterator[Certificate]:
    """The readable PEM certificates, whatever else is beside them."""
    return filter(None, (_single(der) for label, der in pem_blocks(content) if label in _LABELS))


def _from_pem(text: bytes) -> Iterator[Certificate]:
    markers = _MARKER.finditer(text)
    for begin in markers:
        end = next(markers, None)
        if not (begin[1] == b"BEGIN" and begin[2] and end and end.groups() == (b"END", begin[2])):
            raise _bad_block(begin, "is cut off")
        label = begin[2].decode()
        if label == "TRUSTED CERTIFICATE":
            raise _bad_block(begin, _TRUST_FORMAT)
        if label not in (*_LABELS, "PKCS7"):
            raise _bad_block(begin, f"is {_OTHER_BLOCKS.get(label, 'something else')}, not a plain certificate")
        der = from_base64(text[begin.end() : end.start()])
        if not (found := _parse(der)):
            raise _bad_block(begin, "is damaged: it does not decode to a certificate")
        yield from found


def _bad_block(marker: re.Match[bytes], fault: str) -> BadCertificate:
    line = marker.string.count(b"\n", 0, marker.start()) + 1
    return BadCertificate(f"the PEM block at line {line} {fault}")


def _hint(text: bytes) -> str:
    if b"-----BEGIN" in from_base64(text):
        return ", only base64 text: decode it first"
    return " in PEM, DER or PKCS#7 form"


def _parse(der: bytes) -> list[Certificate]:
    """One certificate, or those in PKCS#7. If any is damaged, nothing."""
    if single := _single(der):
        return [single]
    if not der.startswith(_SEQUENCE):
        return []
    from reconcilers.formats import lax_certificates

    found = [_single(inner) for inner in lax_certificates.in_pkcs7(der)]
    return list(filter(None, found)) if all(found) else []


def _single(der: bytes) -> Certificate | None:
    if not der.startswith(_SEQUENCE):
        return None
    facts: tuple[str, datetime] | None
    with warnings.catch_warnings(action="ignore"):  # old roots have serial numbers below 1
        try:
            loaded = x509.load_der_x509_certificate(der)
            facts = loaded.subject.rfc4514_string(), loaded.not_valid_after_utc
        except Exception:  # whatever a later release may raise
            from reconcilers.formats import lax_certificates

            facts = lax_certificates.subject_and_expiry(der)
    return Certificate(der, facts[0] or "(no subject)", facts[1]) if facts else None


class KeyPair(Struct, frozen=True):
    """What can be told of a TLS certificate and its key."""

    verdict: Literal["sound", "empty", "unreadable", "mismatched"]
    cause: str = ""
    leaf: Certificate | None = None


def inspect_pair(certificate: bytes, key: bytes) -> KeyPair:
    """Both are PEM, and the key belongs to the first certificate, as TLS servers expect."""
    for part, content in (("certificate", certificate), ("key", key)):
        if not content.strip():
            return KeyPair("empty", f"the {part} is empty")
    leaf = _single(next((der for label, der in pem_blocks(certificate) if label in _LABELS), b""))
    private = private_key_in(key)
    with warnings.catch_warnings(action="ignore"):
        if not leaf or not (public := _public_key(leaf)):
            return KeyPair("unreadable", "the certificate cannot be read as PEM")
        try:
            # The key is never used, only compared, and validating an RSA key takes two thousand times as long.
            own = serialization.load_der_private_key(private, None, unsafe_skip_rsa_key_validation=True).public_key()
        except _UNPARSABLE:
            return KeyPair("unreadable", "the key cannot be read as unencrypted PEM", leaf)
    if own != public:
        return KeyPair("mismatched", "the certificate and the key do not belong together", leaf)
    return KeyPair("sound", leaf=leaf)


def _public_key(certificate: Certificate) -> object:
    with suppress(*_UNPARSABLE):
        return x509.load_der_x509_certificate(certificate.der).public_key()
    from reconcilers.formats import lax_certificates

    with suppress(*_UNPARSABLE):
        return serialization.load_der_public_key(lax_certificates.public_key(certificate.der))
    return None


def holds_private_key(content: bytes) -> bool:
    return bool(_PRIVATE_KEY.search(content))
