"""Supplies the credential for each request to one cluster: a fixed one, a token file's, or an exec plugin's."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from reconcilers.kube.auth.endpoint import Credential, Endpoint, NoCredential, bearer, token_in
from reconcilers.kube.auth.plugins import Login, Logins, has_expired, has_failed


class Credentials:
    def __init__(self, endpoint: Endpoint, timeout: float, logins: Logins) -> None:
        self._endpoint, self._timeout, self._logins = endpoint, timeout, logins
        self._credential = endpoint.credential
        self._login: Login | None = None
        self._refused = False  # the login's credential got a 401
        self._unproven = False  # fetched because of a 401, and not accepted since

    async def current(self) -> Credential:
        if plugin := self._endpoint.plugin:
            if self._login is None or self._refused or has_expired(self._login):
                self._login, self._refused = self._logins.after(self._login, plugin, self._timeout), False
            login = self._login
            self._credential = login.result() if login.done() else await asyncio.wrap_future(login)
        elif self._endpoint.token_file:
            self._reread(self._endpoint.token_file)
        elif self._credential.expires <= time.time():
            raise NoCredential("the id-token in the kubeconfig has expired: run kubectl once, which refreshes it")
        return self._credential

    def answered(self, credential: Credential, *, accepted: bool) -> None:
        """After a 401 the plugin is asked again, but not over and over if it has nothing better."""
        if accepted:
            self._unproven = False
        elif credential is self._credential and not self._unproven and self._login and self._login.done():
            self._unproven = self._refused = True

    def allow_retry(self) -> None:
        """Lets a plugin that failed, or whose credential was refused, be run again."""
        self._unproven = False
        if self._endpoint.plugin:
            self._logins.allow_retry(self._endpoint.plugin)
        if self._login and has_failed(self._login):
            self._login = None

    def _reread(self, path: Path) -> None:
        with suppress(ValueError):  # in mid-rotation the file may be missing or empty: keep the last token
            if authorization := bearer(token_in(path)):
                self._credential = replace(self._credential, authorization=authorization)
