"""Builds the TLS settings with which the pool connects to an endpoint. A private key never touches the disk."""

import errno
import os
import re
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from reconcilers.formats.pem import as_pem, pem_blocks, private_key_in
from reconcilers.kube.auth.endpoint import Credential, Endpoint


class _Context(ssl.SSLContext):
    """Puts tls-server-name in place of the host, whichever way the connection is made."""

    server_name = ""

    def wrap_bio(self, *arguments: Any, **options: Any) -> ssl.SSLObject:
        if self.server_name:
            options["server_hostname"] = self.server_name
        return super().wrap_bio(*arguments, **options)


def tls_context(endpoint: Endpoint, credential: Credential) -> ssl.SSLContext:
    """Raises ValueError if a certificate or the key is unusable."""
    context = _Context(ssl.PROTOCOL_TLS_CLIENT)
    context.server_name = endpoint.server_name
    # Like Go, and unlike Python 3.13's defaults: accept old CAs that have no key identifiers, and an
    # intermediate as the trust anchor. The chain and the host name are still checked.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if endpoint.insecure:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif endpoint.authority:
        _load_authority(context, endpoint.authority)
    elif endpoint.server.startswith("https:"):
        context.load_default_certs()
    if credential.certificate:
        _load_client_certificate(context, credential)
    return context


def openssl_reason(failure: ssl.SSLError) -> str:
    """Gives OpenSSL's own words, without the code that Python puts before them and the source line after."""
    if isinstance(failure, ssl.SSLCertVerificationError) and getattr(failure, "verify_message", None):
        return failure.verify_message
    return re.sub(r"^\[.*?\] | \(_ssl\.c:\d+\)$", "", str(failure)) or type(failure).__name__


def _load_authority(context: ssl.SSLContext, authority: bytes) -> None:
    """Like Go, it passes over a bad block."""
    for label, der in pem_blocks(authority):
        if label == "CERTIFICATE" and der:
            with suppress(ssl.SSLError):
                context.load_verify_locations(cadata=der)
    if not context.cert_store_stats()["x509"]:
        raise ValueError("the certificate authority holds no readable PEM certificate")


def _load_client_certificate(context: ssl.SSLContext, credential: Credential) -> None:
    """Like Go, it tries the key in each format, whatever its label says."""
    blocks = pem_blocks(credential.certificate)
    chain = "".join(as_pem(label, der) for label, der in blocks if der and label.endswith("CERTIFICATE"))
    key_der = private_key_in(credential.key)
    for label in ("PRIVATE KEY", "RSA PRIVATE KEY", "EC PRIVATE KEY"):
        try:
            with _piped(chain) as chain_path, _piped(as_pem(label, key_der)) as key_path:
                context.load_cert_chain(chain_path, key_path, password="")  # with None, OpenSSL might prompt
            return
        except OSError as refusal:
            reason = openssl_reason(refusal) if isinstance(refusal, ssl.SSLError) else refusal.strerror
            # OpenSSL tries to seek in the key's pipe, and Python gives that errno in place of any fault in the key.
            may_be_other_format = reason in ("PEM lib", "no certificate assigned") or refusal.errno == errno.ESPIPE
            if not may_be_other_format:
                raise ValueError(f"OpenSSL refuses the client certificate or its key: {reason}") from None
    raise ValueError("the client certificate and key are not a matching, unencrypted PEM pair")


@contextmanager
def _piped(content: str) -> Iterator[str]:
    """Gives the path of a pipe that has the content, because the ssl module loads keys only from a path."""
    reading, writing = os.pipe()

    def fill() -> None:  # from a thread, as a pipe holds only so much
        with suppress(BrokenPipeError), os.fdopen(writing, "w") as pipe:
            pipe.write(content)

    threading.Thread(target=fill).start()
    try:
        yield f"/dev/fd/{reading}"
    finally:
        os.close(reading)
