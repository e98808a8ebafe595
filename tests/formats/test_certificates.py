import base64
import textwrap

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, pkcs7
from hypothesis import given
from hypothesis import strategies as st

from reconcilers.formats.certificates import BadCertificate, read_certificates
from reconcilers.sandbox.pki import issue

ONE = issue("One")
TWO = issue("Two")
CLEAN = ONE.certificate + TWO.certificate
LOADED = x509.load_pem_x509_certificate(ONE.certificate.encode())
DER = LOADED.public_bytes(Encoding.DER)


def clean(content):
    if isinstance(content, str):
        content = content.encode()
    return "".join(certificate.pem for certificate in read_certificates(content))


def block(der, label="CERTIFICATE", width=64):
    body = textwrap.fill(base64.b64encode(der).decode(), width)
    return f"-----BEGIN {label}-----\n{body}\n-----END {label}-----\n"


SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "two encodings": ONE.certificate.encode() + TWO.certificate.encode("utf-16"),
    "indented": textwrap.indent(CLEAN, "\t  "),
    "trailing spaces": CLEAN.replace("\n", " \n"),
    "76 columns": block(DER, width=76) + TWO.certificate,
    "no final newline": CLEAN.rstrip(),
    "glued": ONE.certificate.rstrip() + TWO.certificate,
    "one line": CLEAN.replace("\n", " "),
    "comments": f"# Zürich, no private key here\n{ONE.certificate}-----\nSubject: x\n{TWO.certificate}".encode(
        "cp1252"
    ),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_files_as_people_save_them_give_the_clean_bundle(content):
    assert clean(content) == CLEAN


@pytest.mark.parametrize("encoding", [Encoding.PEM, Encoding.DER])
def test_der_and_pkcs7_are_read(encoding):
    assert clean(LOADED.public_bytes(encoding)) == ONE.certificate
    assert clean(pkcs7.serialize_certificates([LOADED], encoding)) == ONE.certificate


def test_a_negative_serial_number_is_published_without_a_warning(recwarn):
    start = DER.index(b"\xa0\x03\x02\x01\x02") + 7  # the version, then the serial number's tag and length
    old_root = block(DER[:start] + b"\x85" + DER[start + 1 :])
    assert clean(old_root) == old_root
    assert not recwarn


REFUSED = {
    "with a key": (CLEAN + ONE.key, "private key"),
    "with a key, in utf-16": ((CLEAN + ONE.key).encode("utf-16"), "private key"),
    "with the end of a key": (CLEAN + ONE.key[40:], "private key"),
    "with an ssh key": (CLEAN + block(b"x", "OPENSSH PRIVATE KEY"), "private key"),
    "no end marker": (CLEAN[:-40], "cut off"),
    "half an end marker": (CLEAN[:-5], "cut off"),
    "no begin marker": (CLEAN[40:], "cut off"),
    "half a begin marker": (CLEAN + "-----BEGIN CERTIF", "cut off"),
    "half a block before a whole one": (ONE.certificate[:200] + TWO.certificate, "line 1 is cut off"),
    "short der in a block": (block(DER[:-9]), "damaged"),
    "with a request": (CLEAN + block(b"x", "CERTIFICATE REQUEST"), "a certificate request"),
    "with a crl": (CLEAN + block(b"x", "X509 CRL"), "revocation list"),
    "base64": (base64.b64encode(CLEAN.encode()), "decode it first"),
    "a login page": ("<html>Sign in</html>", "no certificate"),
    "short der": (DER[:-1], "no certificate"),
    "only a bom": ("\ufeff\r\n", "empty"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_anything_else_is_refused_by_its_cause_and_never_echoed(content, cause):
    with pytest.raises(BadCertificate, match=cause) as refusal:
        clean(content)
    assert not any(line in str(refusal.value) for line in ONE.key.splitlines())


@given(st.sampled_from([CLEAN.encode(), DER]), st.integers(0, len(CLEAN)), st.integers(0, 40), st.binary(max_size=8))
def test_damaged_input_is_refused_or_gives_pem_that_reads_back(original, position, length, noise):
    try:
        result = clean(original[:position] + noise + original[position + length :])
    except BadCertificate:
        return
    assert clean(result) == result
