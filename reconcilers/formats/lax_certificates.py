"""Reads what OpenSSL takes for a certificate and `cryptography` does not. It is loaded only when there is one.

Many roots in use are not quite DER, and each release of `cryptography` refuses more of them.
"""

import re
import ssl
from datetime import UTC, datetime
from typing import Any, Literal

from asn1crypto import cms, core, parser, x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, padding, rsa
from cryptography.hazmat.primitives.serialization import load_der_public_key

# What asn1crypto raises for damaged input.
_DAMAGED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)
_CERTIFICATES = b"\xa0"  # their tag in PKCS#7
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
    """Nothing, if it is damaged. The subject is spelled as `cryptography` spells it, by RFC 4514."""
    try:
        signed = _signed_part(der)
        subject = _spelled(signed["subject"])
        _, expires = signed["validity"].native.values()
        if signed["version"].native not in ("v1", "v2", "v3") or not isinstance(expires, datetime):
            return None
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=der)  # OpenSSL has the last word
        return subject, expires.replace(tzinfo=expires.tzinfo or UTC).astimezone(UTC)
    except (*_DAMAGED, ssl.SSLError):
        return None


def names(der: bytes) -> list[str]:
    try:
        alternatives = (e for e in _signed_part(der)["extensions"] if e["extn_id"].native == "subject_alt_name")
        return [
            name.chosen.contents.decode("latin-1") if name.name == "dns_name" else name.native
            for extension in alternatives
            for name in extension["extn_value"].parsed
            if name.name in ("dns_name", "ip_address")
        ]
    except _DAMAGED:
        return []


def is_ca(der: bytes) -> bool:
    try:
        signed = _signed_part(der)
        if signed["version"].native == "v1":
            return _spelled(signed["issuer"]) == _spelled(signed["subject"])
        constraints = (e for e in signed["extensions"] if e["extn_id"].native == "basic_constraints")
        return any(extension["extn_value"].parsed["ca"].native for extension in constraints)
    except _DAMAGED:
        return False


def has_begun(der: bytes, now: datetime) -> bool:
    try:
        begins = _signed_part(der)["validity"]["not_before"].native
        return bool(begins.replace(tzinfo=begins.tzinfo or UTC) <= now)
    except _DAMAGED:
        return False


def party(der: bytes, which: Literal["issuer", "subject"]) -> str:
    """A name, in a form to compare."""
    try:
        return _spelled(_signed_part(der)[which]).casefold()
    except _DAMAGED:
        return ""


def is_signed_by(der: bytes, signers_der: bytes) -> bool:
    """`cryptography` checks the signature. It is given the parts, as it may refuse to load either certificate."""
    try:
        certificate, key = x509.Certificate.load(der), load_der_public_key(public_key(signers_der))
        scheme, signature, signed = certificate["signature_algorithm"], certificate.signature, _parts(der)[0]
        if isinstance(key, ed25519.Ed25519PublicKey | ed448.Ed448PublicKey):
            key.verify(signature, signed)
            return True
        digest = getattr(hashes, scheme.hash_algo.upper())()
        if isinstance(key, rsa.RSAPublicKey):
            pss = padding.PSS(padding.MGF1(digest), padding.PSS.AUTO)
            key.verify(signature, signed, pss if scheme.signature_algo == "rsassa_pss" else padding.PKCS1v15(), digest)
        elif isinstance(key, ec.EllipticCurvePublicKey):
            key.verify(signature, signed, ec.ECDSA(digest))
        else:
            return False
    except (*_DAMAGED, InvalidSignature, UnsupportedAlgorithm):
        return False
    return True


def public_key(der: bytes) -> bytes:
    """Raises ValueError if it is damaged."""
    return bytes(_signed_part(der)["subject_public_key_info"].dump())


def in_pkcs7(der: bytes) -> list[bytes]:
    """The certificates, byte for byte. It goes by their tags, as asn1crypto may encode what it has parsed anew."""
    try:
        whole = der[: parser.peek(der)]
        if der[len(whole) :].strip(b"\0\t\r\n ") or cms.ContentInfo.load(whole)["content_type"].native != "signed_data":
            return []
        [signed_data] = _parts(_parts(whole)[1])
        return [inner for part in _parts(signed_data) if part.startswith(_CERTIFICATES) for inner in _parts(part)]
    except _DAMAGED:
        return []


def _parts(element: bytes) -> list[bytes]:
    parts, content = [], parser.parse(element)[4]
    while content:
        parts.append(content[: (size := parser.peek(content))])
        content = content[size:]
    return parts


def _signed_part(der: bytes) -> Any:
    return x509.Certificate.load(der, strict=True)["tbs_certificate"]


def _spelled(name: Any) -> str:
    return ",".join("+".join(map(_attribute, part)) for part in reversed(list(name.chosen)))


def _attribute(attribute: Any) -> str:
    """Without its schema, as any type of string turns up in any attribute."""
    kind = core.load(attribute.contents)
    _, _, tag, _, content, _ = parser.parse(attribute.contents[len(kind.dump()) :])
    text = content.decode(_ENCODINGS.get(tag, "latin-1"))
    escaped = re.sub(r'[\\"+,;<>]|\A[# ]| \Z', r"\\\g<0>", text).replace("\0", r"\00")
    return f"{_SHORT_NAMES.get(kind.dotted, kind.dotted)}={escaped}"
