"""Reads what OpenSSL takes for a certificate and `cryptography` does not.

Many roots in use are not quite DER, and each release of `cryptography` refuses more of them. `certificates.py` loads
this module only when it meets such a certificate, or PKCS#7.
"""

import re
import ssl
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, Literal

from asn1crypto import cms, core, parser, x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import load_der_public_key

# What asn1crypto raises for damaged input.
_DAMAGED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
_CERTIFICATES_TAG = b"\xa0"  # in PKCS#7
_PADDING = b"\0\t\r\n "  # what may follow PKCS#7 in a file
_ENCODINGS = {12: "utf-8", 28: "utf-32-be", 30: "utf-16-be"}  # by tag. To OpenSSL and Go, T61 is Latin-1.
_SHORT_NAMES = {
    "2.5.4.3": "CN",
    "2.5.4.6": "C",
    "2.5.4.7": "L",
    "2.5.4.8": "ST",
    "2.5.4.9": "STREET",
    "2.5.4.10": "O",
    "2.5.4.11": "OU",
    "0.9.2342.19200300.100.1.1": "UID",
    "0.9.2342.19200300.100.1.25": "DC",
}


def subject_and_expiry(der: bytes) -> tuple[str, datetime] | None:
    """Gives None for a damaged certificate. The subject is spelled as `cryptography` spells it, by RFC 4514."""
    try:
        signed = _signed_part(der)
        subject = _spelled(signed["subject"])
        _, expires = signed["validity"].native.values()
        if signed["version"].native not in ("v1", "v2", "v3") or not isinstance(expires, datetime):
            return None
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=der)  # OpenSSL has the last word
        return subject, _with_zone(expires).astimezone(UTC)
    except (*_DAMAGED, ssl.SSLError):
        return None


def names(der: bytes) -> list[str]:
    """Gives the host names and addresses that a certificate is for."""
    found = []
    try:
        for alternatives in _extensions(_signed_part(der), "subject_alt_name"):
            for name in alternatives:
                if name.name == "dns_name":
                    found.append(name.chosen.contents.decode("latin-1"))
                elif name.name == "ip_address":
                    found.append(name.native)
    except _DAMAGED:
        return []
    return found


def is_ca(der: bytes) -> bool:
    try:
        signed = _signed_part(der)
        if signed["version"].native == "v1":
            return _spelled(signed["issuer"]) == _spelled(signed["subject"])
        return any(constraints["ca"].native for constraints in _extensions(signed, "basic_constraints"))
    except _DAMAGED:
        return False


def has_begun(der: bytes, now: datetime) -> bool:
    try:
        begins = _signed_part(der)["validity"]["not_before"].native
        return _with_zone(begins) <= now
    except _DAMAGED:
        return False


def comparable_name(der: bytes, which: Literal["issuer", "subject"]) -> str:
    """Gives the issuer or the subject in a form that is equal however the name is encoded."""
    try:
        return _spelled(_signed_part(der)[which]).casefold()
    except _DAMAGED:
        return ""


def is_signed_by(der: bytes, signers_der: bytes) -> bool:
    """`cryptography` checks the signature. It is given the parts, as it may refuse to load either certificate."""
    try:
        certificate = x509.Certificate.load(der)
        key = load_der_public_key(public_key(signers_der))
        scheme = certificate["signature_algorithm"]
        signature = certificate.signature
        signed = _parts(der)[0]
        if isinstance(key, ed25519.Ed25519PublicKey | ed448.Ed448PublicKey):
            key.verify(signature, signed)
            return True
        digest = getattr(hashes, scheme.hash_algo.upper())()
        if isinstance(key, rsa.RSAPublicKey):
            pss = padding.PSS(padding.MGF1(digest), padding.PSS.AUTO)
            rsa_padding = pss if scheme.signature_algo == "rsassa_pss" else padding.PKCS1v15()
            key.verify(signature, signed, rsa_padding, digest)
        elif isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, signed, ec.ECDSA(digest))
        else:
            return False
    except (*_DAMAGED, InvalidSignature, UnsupportedAlgorithm):
        return False
    return True


def public_key(der: bytes) -> bytes:
    """Gives a certificate's public key as DER. Raises ValueError if the certificate is damaged."""
    return bytes(_signed_part(der)["subject_public_key_info"].dump())


def in_pkcs7(der: bytes) -> list[bytes]:
    """Gives the certificates byte for byte. It goes by their tags, as asn1crypto may encode what it has parsed anew."""
    certificates = []
    try:
        size = parser.peek(der)
        whole = der[:size]
        has_more_after_it = bool(der[size:].strip(_PADDING))
        if has_more_after_it or cms.ContentInfo.load(whole)["content_type"].native != "signed_data":
            return []
        content = _parts(whole)[1]  # after the content's type
        [signed_data] = _parts(content)
        for part in _parts(signed_data):
            if part.startswith(_CERTIFICATES_TAG):
                certificates += _parts(part)
    except _DAMAGED:
        return []
    return certificates


def _parts(element: bytes) -> list[bytes]:
    """Splits an ASN.1 element into the elements that it holds, each as it was encoded."""
    _, _, _, _, content, _ = parser.parse(element)
    parts = []
    while content:
        size = parser.peek(content)
        parts.append(content[:size])
        content = content[size:]
    return parts


def _signed_part(der: bytes) -> Any:
    return x509.Certificate.load(der, strict=True)["tbs_certificate"]


def _extensions(signed: Any, name: str) -> Iterator[Any]:
    """Gives the value of each extension that has this name."""
    for extension in signed["extensions"]:
        if extension["extn_id"].native == name:
            yield extension["extn_value"].parsed


def _with_zone(moment: datetime) -> datetime:
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def _spelled(name: Any) -> str:
    """Spells a name by RFC 4514, which puts the last part first."""
    parts = reversed(list(name.chosen))
    return ",".join("+".join(map(_spelled_attribute, part)) for part in parts)


def _spelled_attribute(attribute: Any) -> str:
    """The value is read without its schema, as any type of string turns up in any attribute."""
    identifier = core.load(attribute.contents)
    value = attribute.contents[len(identifier.dump()) :]
    _, _, tag, _, content, _ = parser.parse(value)
    text = content.decode(_ENCODINGS.get(tag, "latin-1"))
    escaped = re.sub(r'[\\"+,;<>]|\A[# ]| \Z', r"\\\g<0>", text).replace("\0", r"\00")
    return f"{_SHORT_NAMES.get(identifier.dotted, identifier.dotted)}={escaped}"
