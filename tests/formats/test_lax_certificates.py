"""A certificate means to us what it means to `openssl x509`."""

import random
import re
import ssl
from datetime import UTC, datetime

import pytest
from cryptography import x509

from reconcilers.formats.certificates import BadCertificate, find_certificates, inspect_pair, read_certificates
from reconcilers.formats.pem import pem_blocks
from reconcilers.sandbox.pki import issue
from tests.rig.logins import BAD_BLOCK
from tests.rig.odd_certificates import DER, ODD, PAIR, named, pem, swapped
from tests.rig.references import openssl


def as_openssl_reads(der):
    text = openssl("x509", "-noout", "-subject", "-enddate", "-nameopt", "RFC2253,-esc_msb", stdin=pem(der))
    found = re.fullmatch("subject=(.*)\nnotAfter=(.*GMT)\n", text or "")
    if not found:
        return None
    return found[1], datetime.fromtimestamp(ssl.cert_time_to_seconds(found[2]), UTC)


@pytest.mark.parametrize("der", ODD.values(), ids=ODD)
def test_what_is_not_quite_der_is_read_byte_for_byte(der, tmp_path):
    as_pem = pem(der).encode()
    file = tmp_path / "odd.pem"
    file.write_bytes(as_pem)
    as_pkcs7 = openssl("crl2pkcs7", "-nocrl", "-certfile", file).encode()
    found = set(find_certificates(as_pem))
    for form in (der, as_pem, as_pkcs7):
        found.update(read_certificates(form))
    [certificate] = found
    assert (certificate.pem, certificate.subject, certificate.expires) == (pem(der), *as_openssl_reads(der))
    assert certificate.names() == ["a.example", "192.0.2.1"]
    assert inspect_pair(as_pem, PAIR.key.encode()).verdict == "sound"
    assert inspect_pair(as_pem, issue("other").key.encode()).verdict == "mismatched"


def test_pkcs7_gives_each_certificate_as_it_is_whatever_its_length(tmp_path):
    ders = [named(20, "ü" * length) for length in range(1, 300)]
    ders += [swapped(der, b"\2\1\2", b"\2\x81\1\2") for der in ders]
    assert any(der[3] == 0x80 for der in ders)  # which asn1crypto takes for an indefinite length
    file = tmp_path / "all.pem"
    file.write_text("".join(map(pem, ders)))
    [(_, packed)] = pem_blocks(openssl("crl2pkcs7", "-nocrl", "-certfile", file).encode())
    assert [certificate.der for certificate in read_certificates(packed + b"\r\n")] == ders
    with pytest.raises(BadCertificate):
        read_certificates(packed + packed)


def test_a_damaged_start_date_is_refused():
    start = DER.index(b"\x17\x0d") + 2
    with pytest.raises(BadCertificate, match="damaged"):
        read_certificates(pem(DER[:start] + b"xx" + DER[start + 2 :]).encode())


def test_a_cryptography_that_refuses_everything_changes_nothing(monkeypatch):
    subjects = ['/C=DE/ST=B/L=x/street=y/O=A\\, \\+B;/OU=# <"z"> /CN=Zürich', "/DC=org/UID=7/emailAddress=a@b.example/"]
    key = ["-newkey", "ed25519", "-nodes", "-keyout", "/dev/null"]
    bundle = "".join(openssl("req", "-x509", "-utf8", "-days", "40000", *key, "-subj", subject) for subject in subjects)
    content = (bundle + PAIR.certificate).encode()
    before = read_certificates(content)
    assert len(before) == 3
    monkeypatch.setattr(x509, "load_der_x509_certificate", lambda _: 1 / 0)
    assert read_certificates(content) == before


@pytest.mark.parametrize("seed", range(3))
def test_damage_that_openssl_refuses_is_refused(seed):
    rng = random.Random(seed)
    refused = 0
    for _ in range(60):
        der = bytearray(ODD["version 1"])
        der[rng.randrange(len(der))] ^= 1 << rng.randrange(8)
        try:
            [certificate] = read_certificates(pem(bytes(der)).encode())
            certificate.names()
            inspect_pair(pem(bytes(der)).encode(), PAIR.key.encode())
        except BadCertificate:
            refused += 1
        else:
            assert certificate.expires == as_openssl_reads(bytes(der))[1]
    assert 0 < refused < 60


def test_trust_marks_are_refused_whatever_the_label_says():
    marked = openssl("x509", "-addreject", "serverAuth", stdin=PAIR.certificate)
    with pytest.raises(BadCertificate, match="marked as distrusted") as refusal:
        read_certificates(marked.encode())
    assert "openssl x509" not in str(refusal.value)
    with pytest.raises(BadCertificate, match="damaged"):
        read_certificates(marked.replace("TRUSTED ", "").encode())


def test_a_pair_is_read_as_go_reads_it():
    mislabelled = PAIR.key.replace("PRIVATE KEY", "EC PRIVATE KEY")
    both = openssl("ecparam", "-name", "prime256v1") + mislabelled + PAIR.certificate + BAD_BLOCK
    assert inspect_pair(both.encode(), both.encode()).verdict == "sound"
    with_no_break_spaces = both.replace("\n", "\xa0\n").encode()
    assert inspect_pair(with_no_break_spaces, with_no_break_spaces).verdict == "sound"
    assert inspect_pair((BAD_BLOCK + PAIR.certificate).encode(), PAIR.key.encode()).verdict == "unreadable"
