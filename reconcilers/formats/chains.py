"""Follows a certificate's signatures to the roots that vouch for it."""

import warnings
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature

from reconcilers.formats import lax_certificates
from reconcilers.formats.certificates import Certificate


class Roots:
    def __init__(self, roots: Iterable[Certificate], now: datetime) -> None:
        self._subjects = {root: lax_certificates.party(root.der, "subject") for root in roots if root.expires >= now}
        self._now = now

    def of(self, chain: Sequence[Certificate]) -> list[Certificate]:
        """Those that the first certificate leads to, through the others in any order, with no link expired.

        It works down from the roots, so no key is ever used that they do not vouch for.
        """
        leaf, by_issuer = chain[0], defaultdict(list)
        for link in dict.fromkeys(chain):
            if link.expires >= self._now and (link == leaf or link.is_ca()):
                by_issuer[lax_certificates.party(link.der, "issuer")].append(link)

        def serves(root: Certificate) -> bool:
            reached, signers = {root}, [(root, self._subjects[root])]
            while signers and leaf not in reached:
                signer, name = signers.pop()
                for link in by_issuer.get(name, ()):
                    if link not in reached and _is_signed_by(link, signer):
                        reached.add(link)
                        signers.append((link, lax_certificates.party(link.der, "subject")))
            return leaf in reached

        return list(filter(serves, self._subjects))


def can_serve(root: Certificate, now: datetime) -> bool:
    """Whether clients would take it as the end of another's chain today."""
    return root.is_ca() and lax_certificates.has_begun(root.der, now)


def _is_signed_by(link: Certificate, signer: Certificate) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            signed, issuer = (x509.load_der_x509_certificate(each.der) for each in (link, signer))
            signed.verify_directly_issued_by(issuer)
        except InvalidSignature:
            return False
        except Exception:  # one is not quite DER, or they encode the name in two ways, or it is SHA-1
            return lax_certificates.is_signed_by(link.der, signer.der)
    return True
