"""Makes what each copy of a bundle holds: clean PEM, and perhaps a trust store."""

import base64
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reconcilers.builtin.root_ca.bundles import Bundle
from reconcilers.builtin.root_ca.sources import GatheredCertificates
from reconcilers.toolkit import Intent, Presentation, Problem, Trust, View, error, warning
from reconcilers.toolkit.certificates import EXPIRES_SOON, Certificate
from reconcilers.toolkit.objects import MAX_DATA, Obj, dig

if TYPE_CHECKING:
    from reconcilers.builtin.root_ca.stores import Store

LARGE = 64 * 1024


class Contents:
    def __init__(
        self, bundle: Bundle, certificates: Sequence[Certificate], gathered: GatheredCertificates, view: View
    ) -> None:
        """Raises ValueError."""
        text = "".join(certificate.pem for certificate in certificates)
        self._bundle, self._harvest, self._view = bundle, gathered, view
        self.certificates, self.originals = certificates, gathered.originals
        trust = Trust(frozenset(c.fingerprint for c in certificates if c not in gathered.chosen))
        self.paths, self.size, recipe = [("data", bundle.key)], len(text), f"{bundle.key}\n{text}"
        recipes: dict[tuple[str, ...], str] = {}
        self._fields: Obj = {"data": {bundle.key: text}, "binaryData": None}
        if bundle.kind == "Secret":
            self._fields = {"type": bundle.type or "Opaque", "data": {bundle.key: _base64(text)}}
        self._store: Store | None = None
        if settings := bundle.pkcs12:
            from reconcilers.builtin.root_ca import stores  # which bundles of plain PEM need not pay for

            self._store = stores.Store(certificates, settings.read_password(view), legacy=settings.legacy)
            self.paths.append(("data" if bundle.kind == "Secret" else "binaryData", settings.key))
            recipes[self.paths[1]] = self._store.recipe
            self.size, recipe = self.size + self._store.size, f"{recipe}\n{settings.key}\n{self._store.recipe}"
        self.presentation = Presentation(trust=trust, recipes=recipes)
        self.digest = hashlib.sha256(f"{recipe}{bundle.type or ''}".encode()).hexdigest()

    def keeping(self, roots: Sequence[Certificate]) -> "Contents":
        """Gives the contents of a copy that keeps these old roots too. Raises ValueError."""
        contents = Contents(self._bundle, [*self.certificates, *roots], self._harvest, self._view)
        if contents.size > MAX_DATA:
            raise ValueError(f"that takes {contents.size:,} bytes, and a {self._bundle.kind} holds {MAX_DATA:,}")
        contents.presentation = replace(contents.presentation, trust=self.presentation.trust)
        return contents

    def is_text_of(self, copy: Obj) -> bool:
        """Tells whether a copy has just this PEM text, under the bundle's key."""
        data = copy.get("data")
        return bool(data and data.get(self._bundle.key) == self._fields["data"][self._bundle.key])

    def fields(self, live: Obj | None, usual: str | None) -> Obj:
        """A store that is right stays. Otherwise it is the `usual` one, so that there are few different ones."""
        if not self._store:
            return self._fields
        (part, key), store = self.paths[1], self.right_store([live] if live else []) or usual or self._store.fresh
        return self._fields | {part: (self._fields[part] or {}) | {key: store}}

    def right_store(self, copies: Iterable[Obj]) -> str | None:
        if not self._store:
            return None
        return next(filter(self._store.is_right, (dig(copy, self.paths[1]) or "" for copy in copies)), None)


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


async def assemble(bundle: Bundle, view: View) -> tuple[Contents | None, Sequence[Intent]]:
    """None if the bundle must not be published."""
    gathered = GatheredCertificates(str(bundle))
    await gathered.gather(bundle.sources, view)
    contents, findings = _contents_of(gathered, bundle, view)
    return contents, [*gathered.used, *findings]


def _contents_of(
    gathered: GatheredCertificates, bundle: Bundle, view: View
) -> tuple[Contents | None, Sequence[Intent]]:
    if any(problem.severity == "error" for problem in gathered.problems):
        return None, gathered.problems
    found = list(dict.fromkeys(gathered.certificates))
    current = [c for c in found if not (bundle.drop_expired and c.expires < view.now)]
    not_ca = {c for c in current if c in gathered.chosen and not c.is_ca()}
    if not (kept := [c for c in current if not (bundle.drop_non_ca and c in not_ca)]):
        why = "none is a CA" if current else "every certificate has expired" if found else "there is no certificate"
        return None, [
            *gathered.problems,
            error("BadSource", f"{bundle} ({'; '.join(map(str, bundle.sources))}): {why}"),
        ]
    try:
        contents = Contents(bundle, kept, gathered, view)
    except ValueError as cause:
        return None, [error("BadSource", f"{bundle}, pkcs12: {cause}")]
    if contents.size > MAX_DATA:
        size = f"{contents.size:,} bytes{' with its store' if bundle.pkcs12 else ''}"
        return None, [error("TooLarge", f"{bundle} has {size}, and a {bundle.kind} holds {MAX_DATA:,}: split it")]
    watched = [c for c in kept if c in gathered.chosen]
    return contents, [
        *gathered.problems,
        *_hints(bundle, contents),
        *(
            warning("NotCA", f"{bundle}: {c.subject} is not a CA; dropNonCA would leave it out")
            for c in kept
            if c in not_ca
        ),
        *_expiry_warnings(bundle, watched, view.now),
        *(c.expiry(str(bundle.target)) for c in watched),
    ]


def _hints(bundle: Bundle, contents: Contents) -> Iterator[Problem]:
    if contents.size > LARGE and bundle.compare == "content":
        size = f"{bundle} has {contents.size // 1024} KiB"
        yield warning("LargeBundle", f"{size}, and each pass downloads every copy: consider compare: metadata")
    if bundle.key.lower().endswith((".p12", ".pfx", ".jks")):
        yield warning("NotPEM", f"{bundle}: {bundle.key} holds PEM text, despite its name; for Java, set pkcs12")


def _expiry_warnings(bundle: Bundle, certificates: list[Certificate], now: datetime) -> Iterator[Problem]:
    for certificate in certificates:
        which, day = f"{bundle}: {certificate.subject}", certificate.expires.date()
        if certificate.expires < now:
            yield warning("Expired", f"{which} expired on {day}; dropExpired would leave it out")
        elif certificate.expires < now + EXPIRES_SOON:
            yield warning("ExpiresSoon", f"{which} expires on {day}")
