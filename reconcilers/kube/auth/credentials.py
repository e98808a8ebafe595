"""Supplies the credential for each request to one cluster: a fixed one, a token file's, or an exec plugin's."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from reconcilers.kube.auth.endpoint import Credential, Endpoint, NoCredential, Plugin, bearer, token_in
from reconcilers.kube.auth.plugins import Login, Logins, has_expired, has_failed


class Credentials:
    def __init__(self, endpoint: Endpoint, timeout: float, logins: Logins) -> None:
        self._endpoint = endpoint
        self._timeout = timeout
        self._logins = logins
        self._credential = endpoint.credential
        self._login: Login | None = None
        self._is_refused = False  # the login's credential got a 401
        self._is_unproven = False  # the login was made because of a 401, and no request was accepted since

    async def current(self) -> Credential:
        if plugin := self._endpoint.plugin:
            login = self._usable_login(plugin)
            self._credential = login.result() if login.done() else await asyncio.wrap_future(login)
        elif self._endpoint.token_file:
            self._reread(self._endpoint.token_file)
        elif self._credential.expires <= time.time():
            raise NoCredential("the id-token in the kubeconfig has expired: run kubectl once, which refreshes it")
        return self._credential

    def note_answer(self, credential: Credential, *, accepted: bool) -> None:
        """After a 401 the plugin is asked again, but not over and over if it has nothing better."""
        if accepted:
            self._is_unproven = False
            return
        is_from_latest_login = credential is self._credential and self._login is not None and self._login.done()
        if is_from_latest_login and not self._is_unproven:
            self._is_refused = True
            self._is_unproven = True

    def allow_retry(self) -> None:
        """Lets a plugin that failed, or whose credential was refused, be run again."""
        self._is_unproven = False
        if self._endpoint.plugin:
            self._logins.allow_retry(self._endpoint.plugin)
        if self._login and has_failed(self._login):
            self._login = None

    def _usable_login(self, plugin: Plugin) -> Login:
        if self._login is None or self._is_refused or has_expired(self._login):
            self._login = self._logins.newer_than(self._login, plugin, self._timeout)
            self._is_refused = False
        return self._login

    def _reread(self, path: Path) -> None:
        with suppress(ValueError):  # in mid-rotation the file may be missing or empty: keep the last token
            if authorization := bearer(token_in(path)):
                self._credential = replace(self._credential, authorization=authorization)
