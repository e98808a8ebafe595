"""Follows a certificate's signatures to the roots that vouch for it, which tells whether a root is still in use."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from reconcilers.formats import lax_certificates
from reconcilers.formats.certificates import Certificate


class Roots:
    def __init__(self, roots: Iterable[Certificate], now: datetime) -> None:
        self._subjects = {root: _subject_of(root) for root in roots if root.expires >= now}
        self._now = now

    def of(self, chain: Sequence[Certificate]) -> list[Certificate]:
        """Gives the roots that a chain's first certificate leads to, through the others in any order.

        No link on the way may have expired.
        """
        leaf = chain[0]
        by_issuer: dict[str, list[Certificate]] = defaultdict(list)
        for link in dict.fromkeys(chain):
            if link.expires >= self._now and (link == leaf or link.is_ca()):
                by_issuer[_issuer_of(link)].append(link)
        return [root for root in self._subjects if self._vouches_for(root, leaf, by_issuer)]

    def _vouches_for(self, root: Certificate, leaf: Certificate, by_issuer: Mapping[str, list[Certificate]]) -> bool:
        """Works down from the root, so that no key is ever used which the root does not vouch for."""
        reached = {root}
        signers = [(root, self._subjects[root])]
        while signers and leaf not in reached:
            signer, subject = signers.pop()
            for link in by_issuer.get(subject, ()):
                if link not in reached and _is_signed_by(link, signer):
                    reached.add(link)
                    signers.append((link, _subject_of(link)))
        return leaf in reached


def can_serve(root: Certificate, now: datetime) -> bool:
    """Tells whether clients would take a root as the end of another certificate's chain today."""
    return root.is_ca() and lax_certificates.has_begun(root.der, now)


def _subject_of(certificate: Certificate) -> str:
    return lax_certificates.comparable_name(certificate.der, "subject")


def _issuer_of(certificate: Certificate) -> str:
    return lax_certificates.comparable_name(certificate.der, "issuer")


def _is_signed_by(link: Certificate, signer: Certificate) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            signed = x509.load_der_x509_certificate(link.der)
            issuer = x509.load_der_x509_certificate(signer.der)
            signed.verify_directly_issued_by(issuer)
        except InvalidSignature:
            return False
        except Exception:  # one is not quite DER, or they encode the name in two ways, or it is SHA-1
            return lax_certificates.is_signed_by(link.der, signer.der)
    return True
