"""Makes certificates that are not quite DER, and that OpenSSL reads all the same."""

import ssl

from asn1crypto import parser

from reconcilers.sandbox.pki import issue

PAIR = issue("Plain Name", hosts=["a.example", "192.0.2.1"])
DER = ssl.PEM_cert_to_DER_cert(PAIR.certificate)


def swapped(der, old, new):
    """With one element in place of another, and every length around it put right."""
    result = b""
    while der:
        kind, constructed, tag, header, content, _ = parser.parse(der)
        element, der = header + content, der[len(header) + len(content) :]
        inside = parser.emit(kind, constructed, tag, swapped(content, old, new)) if constructed else element
        result += new if element == old else inside
    return result


def named(tag, text, encoding="latin-1"):
    return swapped(DER, parser.emit(0, 0, 12, b"Plain Name"), parser.emit(0, 0, tag, text.encode(encoding)))


ECDSA = bytes.fromhex("06082a8648ce3d040302")
ODD = {
    "critical FALSE": swapped(DER, b"\1\1\xff", b"\1\1\0"),
    "version 1": swapped(DER, b"\2\1\2", b"\2\1\0"),
    "NULL parameters": swapped(DER, ECDSA, ECDSA + b"\5\0"),
    "ampersand": named(19, "Smith & Sons, Ltd"),
    "star": named(19, "*.corp_net"),
    "T61": named(20, "Müller"),
    "BMP": swapped(named(30, "Ωmega", "utf-16-be"), b"\2\1\2", b"\2\1\0"),
    "a long country": swapped(DER, b"\6\3\x55\4\3", b"\6\3\x55\4\6"),
    "a long name": named(12, "x" * 100),
    "a padded length": swapped(DER, b"\2\1\2", b"\2\x81\1\2"),
}


def pem(der):
    return ssl.DER_cert_to_PEM_cert(der)
