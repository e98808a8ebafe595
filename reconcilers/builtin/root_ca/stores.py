"""Trust stores for Java. Their bytes are random, so a live one is judged by what it holds."""

import base64
import hashlib
import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

from asn1crypto.pkcs12 import Pfx
from cryptography import x509
from cryptography.hazmat.decrepit.ciphers.algorithms import TripleDES
from cryptography.hazmat.primitives import hashes, padding, serialization
from cryptography.hazmat.primitives.ciphers import BlockCipherAlgorithm, Cipher, algorithms, modes
from cryptography.hazmat.primitives.serialization import pkcs12

from reconcilers.toolkit.certificates import Certificate

LEGACY_ROUNDS = 2048  # as OpenSSL has it


class Store:
    """One bundle's store, for one pass. Stores are given and taken in base64, as objects hold them."""

    def __init__(self, certificates: Sequence[Certificate], password: bytes, *, legacy: bool) -> None:
        """Raises ValueError if a certificate cannot be stored."""
        entries, self._password = list(map(_entry, certificates)), password
        self._model = pkcs12.serialize_java_truststore(entries, _encryption(password, legacy))
        self._holdings = _holdings(self._model, password)
        self._random = [(start := self._model.index(part), start + len(part)) for part in _random_parts(self._model)]
        self._verdicts: dict[str, bool] = {}
        self.fresh, self.size = base64.b64encode(self._model).decode(), len(self._model)
        # Equal for equal inputs. It is published, so a guess at the password costs about as much as against a store.
        self.recipe = hashlib.pbkdf2_hmac("sha256", password, bytes([legacy]) + self._holdings, 20_000).hex()

    def is_right(self, live: str) -> bool:
        if live not in self._verdicts:
            self._verdicts[live] = len(live) == len(self.fresh) and self._opens(base64.b64decode(live))
        return self._verdicts[live]

    def _opens(self, store: bytes) -> bool:
        """A store says how much work it is to open, even inside its encrypted part, and tenants can edit one.

        So it must first have our own algorithms and counts, then our own content, and only then is it loaded.
        """
        expected = bytearray(self._model)
        for start, end in self._random:
            expected[start:end] = store[start:end]
        try:
            if store != expected or _holdings(store, self._password) != self._holdings:
                return False
            with warnings.catch_warnings(action="ignore"):
                pkcs12.load_pkcs12(store, self._password or None)  # which checks its MAC
        except ValueError:
            return False
        return True


def _entry(certificate: Certificate) -> pkcs12.PKCS12Certificate:
    """Java takes aliases that differ only in case for equal, and then keeps just one of them."""
    words = "-".join(re.findall(r"[a-z0-9]+", certificate.subject.partition(",")[0].lower().removeprefix("cn=")))
    try:
        with warnings.catch_warnings(action="ignore"):  # old roots have serial numbers below 1
            loaded = x509.load_der_x509_certificate(certificate.der)
    except (ValueError, x509.InvalidVersion):
        raise ValueError(f"{certificate.subject} is not strict DER, and so cannot go into a store") from None
    return pkcs12.PKCS12Certificate(loaded, f"{words[:40]}-{certificate.fingerprint[:24]}".encode())


def _encryption(password: bytes, legacy: bool) -> serialization.KeySerializationEncryption:
    if not legacy:
        return serialization.BestAvailableEncryption(password) if password else serialization.NoEncryption()
    builder = serialization.PrivateFormat.PKCS12.encryption_builder().kdf_rounds(LEGACY_ROUNDS)
    builder = builder.key_cert_algorithm(pkcs12.PBES.PBESv1SHA1And3KeyTripleDESCBC)
    return builder.hmac_hash(hashes.SHA1()).build(password)


def _safe(store: bytes) -> tuple[Any, bytes]:
    """How its entries are encrypted, if they are, and their bytes."""
    [safe] = Pfx.load(store).authenticated_safe
    if safe["content_type"].native == "data":
        return None, safe["content"].native
    encrypted = safe["content"]["encrypted_content_info"]
    return encrypted["content_encryption_algorithm"], encrypted["encrypted_content"].native


def _random_parts(store: bytes) -> Iterator[bytes]:
    mac, (scheme, content) = Pfx.load(store)["mac_data"], _safe(store)
    yield from (mac["mac"]["digest"].native, mac["mac_salt"].native)
    if scheme:
        yield from (scheme.kdf_salt, content, *([scheme.encryption_iv] if scheme.kdf == "pbkdf2" else []))


def _holdings(store: bytes, password: bytes) -> bytes:
    """Its entries, byte for byte. `cryptography` cannot give these, nor say whether Java would trust one."""
    scheme, content = _safe(store)
    if not scheme:
        return content
    salt, rounds = scheme.kdf_salt, scheme.kdf_iterations
    cipher: BlockCipherAlgorithm
    if scheme.kdf == "pbkdf2":
        cipher = algorithms.AES(hashlib.pbkdf2_hmac(scheme.kdf_hmac, password, salt, rounds, scheme.key_length))
        iv = scheme.encryption_iv
    else:
        cipher, iv = TripleDES(_legacy_key(1, password, salt, rounds)[:24]), _legacy_key(2, password, salt, rounds)[:8]
    decryptor, unpadder = Cipher(cipher, modes.CBC(iv)).decryptor(), padding.PKCS7(cipher.block_size).unpadder()
    return unpadder.update(decryptor.update(content) + decryptor.finalize()) + unpadder.finalize()


def _legacy_key(purpose: int, password: bytes, salt: bytes, rounds: int) -> bytes:
    """40 bytes by RFC 7292, appendix B.2, with SHA-1."""

    def blocks(part: bytes) -> list[int]:
        filled = bytes(islice(cycle(part), -(-len(part) // 64) * 64))
        return [int.from_bytes(filled[start : start + 64]) for start in range(0, len(filled), 64)]

    key, inputs = b"", blocks(salt) + blocks(f"{password.decode()}\0".encode("utf-16-be"))
    while len(key) < 40:
        digest = bytes([purpose]) * 64 + b"".join(block.to_bytes(64) for block in inputs)
        for _ in range(rounds):
            digest = hashlib.sha1(digest).digest()
        key += digest
        inputs = [(block + blocks(digest)[0] + 1) % 2**512 for block in inputs]
    return key
