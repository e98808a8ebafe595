"""Follows chains that `openssl` made."""

import ssl
from datetime import UTC, datetime

import pytest

from reconcilers.formats.certificates import read_certificates
from reconcilers.formats.chains import Roots
from reconcilers.sandbox.pki import issue
from tests.rig.odd_certificates import ODD, PAIR, named, pem, swapped
from tests.rig.references import openssl


@pytest.mark.parametrize(
    ("key", "signing"),
    [
        (["rsa:2048"], []),
        (["rsa:2048"], ["-sha1"]),
        (["rsa:2048"], ["-sha384", "-sigopt", "rsa_padding_mode:pss"]),
        (["ec", "-pkeyopt", "ec_paramgen_curve:P-384"], ["-sha512"]),
        (["ed25519"], []),
        (["rsa:2048"], ["-sha3-256"]),
        (["rsa:2048"], ["-sha384", "-sigopt", "rsa_padding_mode:pss", "-sigopt", "rsa_mgf1_md:sha256"]),
    ],
)
def test_each_sort_of_signature_is_checked(key, signing, tmp_path):
    def root(name):
        files = "-keyout", tmp_path / f"{name}.key", "-out", tmp_path / name
        openssl("req", "-x509", "-nodes", "-subj", "/CN=Root", "-newkey", *key, *files)
        return read_certificates((tmp_path / name).read_bytes())[0]

    roots = [root("namesake"), root("signer")]
    request = openssl("req", "-new", "-subj", "/CN=web", "-key", tmp_path / "namesake.key")
    signer = "-CA", tmp_path / "signer", "-CAkey", tmp_path / "signer.key", "-set_serial", "1"
    leaf = openssl("x509", "-req", *signer, *signing, stdin=request)
    assert Roots(roots, datetime.now(UTC)).of(read_certificates(leaf.encode())) == roots[1:]


@pytest.mark.parametrize(
    "der",
    [ODD["critical FALSE"], ODD["T61"], named(20, "Müller", "utf-8")],
    ids=["critical FALSE", "T61", "UTF-8 tagged as T61"],
)
def test_a_root_that_is_not_quite_der_still_signs(der, tmp_path):
    (tmp_path / "root").write_text(pem(der))
    (tmp_path / "key").write_text(PAIR.key)
    request = openssl("req", "-new", "-subj", "/CN=web", "-key", tmp_path / "key")
    leaf = openssl(
        "x509", "-req", "-CA", tmp_path / "root", "-CAkey", tmp_path / "key", "-set_serial", "1", stdin=request
    )
    roots = read_certificates(der)
    assert Roots(roots, datetime.now(UTC)).of(read_certificates(leaf.encode())) == roots


def test_what_counts_as_a_ca():
    def of_version_1(pair):
        return swapped(ssl.PEM_cert_to_DER_cert(pair.certificate), b"\xa0\3\2\1\2", b"")

    root = issue("Root")
    lax = swapped(ssl.PEM_cert_to_DER_cert(root.certificate), b"\2\1\2", b"\2\x81\1\2")
    cas = [root.certificate.encode(), lax, of_version_1(root), ODD["version 1"]]
    others = [PAIR.certificate.encode(), ODD["critical FALSE"], of_version_1(issue("Middle", issuer=root))]
    for content in cas:
        assert read_certificates(content)[0].is_ca() is True
    for content in others:
        assert read_certificates(content)[0].is_ca() is False
