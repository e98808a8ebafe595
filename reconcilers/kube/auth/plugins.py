"""Runs exec credential plugins, whenever `credentials.py` needs a login.

A login is one run of a plugin. Clusters whose users have the same plugin share one.
"""

import asyncio
import json
import math
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from datetime import datetime
from functools import partial
from typing import BinaryIO
from weakref import WeakValueDictionary

import msgspec

from reconcilers.formats.files import MAX_BYTES
from reconcilers.formats.kubectl_yaml import first_document, typed
from reconcilers.formats.text import decode_text
from reconcilers.kube.auth.endpoint import Credential, NoCredential, Plugin, bearer

LOGIN_TIMEOUT = 300  # seconds for a plugin that may be waiting for a person

Login = Future[Credential]
MakeWay = Callable[[], AbstractContextManager[None]]  # leaves the terminal to a plugin


class _Status(msgspec.Struct, rename="camel"):
    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: datetime | None = None


class _ExecCredential(msgspec.Struct, rename="camel"):
    api_version: str
    status: _Status


def has_failed(login: Login) -> bool:
    return login.done() and login.exception() is not None


def has_expired(login: Login) -> bool:
    return login.done() and not has_failed(login) and login.result().expires <= time.time()


class Logins:
    """A plugin starts once however many requests wait, and fails once. The lease asks from a thread of its own."""

    def __init__(self, make_way: MakeWay = nullcontext) -> None:
        self._latest: WeakValueDictionary[Plugin, Login] = WeakValueDictionary()
        self._lock = threading.Lock()  # guards _latest
        self._loop = asyncio.get_running_loop()
        self._tasks: set[asyncio.Task[Credential]] = set()
        self._make_way = make_way
        self._keyboard = asyncio.Lock()  # without it, a password might reach the wrong plugin

    def newer_than(self, spent: Login | None, plugin: Plugin, timeout: float) -> Login:
        """Gives a login in place of a spent one. It starts the plugin, unless another cluster has done so since."""
        with self._lock:
            login = self._latest.get(plugin)
            if login is None or login is spent or has_expired(login):
                login = Login()
                login.set_running_or_notify_cancel()  # so that one waiter cannot cancel it for all
                self._latest[plugin] = login
                self._loop.call_soon_threadsafe(self._begin, login, plugin, timeout)
            return login

    def allow_retry(self, plugin: Plugin) -> None:
        with self._lock:
            login = self._latest.get(plugin)
            if login and has_failed(login):
                del self._latest[plugin]

    async def aclose(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _begin(self, login: Login, plugin: Plugin, timeout: float) -> None:
        task = asyncio.create_task(self._log_in(plugin, timeout))
        self._tasks.add(task)
        task.add_done_callback(partial(self._end, login))

    def _end(self, login: Login, task: asyncio.Task[Credential]) -> None:
        self._tasks.remove(task)
        if task.cancelled():
            login.set_exception(NoCredential("the login was cut off"))
        elif failure := task.exception():
            login.set_exception(failure)
        else:
            login.set_result(task.result())

    async def _log_in(self, plugin: Plugin, timeout: float) -> Credential:
        interactive = plugin.interactive_mode != "Never" and os.isatty(0)
        may_wait_for_person = os.isatty(0) or os.isatty(2)  # a login in the browser needs no stdin
        limit = max(LOGIN_TIMEOUT, timeout) if may_wait_for_person else timeout
        keyboard = self._keyboard if interactive else nullcontext()
        try:
            if plugin.interactive_mode == "Always" and not interactive:
                raise ValueError("needs a terminal, and there is none")
            async with keyboard:
                with self._make_way():
                    return _credential(plugin, await _run(plugin, interactive, limit))
        except ValueError as cause:
            message = f"the exec plugin {plugin.command} {cause}"
        # Outside the except block, as this failure is kept, and the plugin's output must not be chained to it.
        raise NoCredential(message)


async def _run(plugin: Plugin, interactive: bool, limit: float) -> bytes:
    """Gives what a plugin prints. Each ValueError from here on is worded to follow "the exec plugin x"."""
    reading, writing = os.pipe()  # uvloop would use a socket, on which /dev/stdout cannot be opened
    with os.fdopen(reading, "rb", buffering=0) as stdout:
        try:
            process = await _start(plugin, interactive, writing)
        finally:
            os.close(writing)
        try:
            async with asyncio.timeout(limit):
                output = await _read_all(stdout)
                code = await process.wait()
        except TimeoutError:
            raise ValueError(f"did not finish within {limit:g}s") from None
        finally:
            await _kill_if_running(process)
    if code:
        raise ValueError(f"failed with exit code {code}")
    return output


async def _start(plugin: Plugin, interactive: bool, stdout: int) -> asyncio.subprocess.Process:
    spec = {"interactive": interactive}
    if plugin.cluster_info:
        spec["cluster"] = json.loads(plugin.cluster_info)
    request = json.dumps({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec})
    try:
        return await asyncio.create_subprocess_exec(  # stderr is inherited: it carries login prompts
            plugin.command,
            *plugin.arguments,
            env={**os.environ, **dict(plugin.environment), "KUBERNETES_EXEC_INFO": request},
            stdin=None if interactive else asyncio.subprocess.DEVNULL,
            stdout=stdout,
        )
    except (OSError, ValueError) as failure:
        cause = failure.strerror if isinstance(failure, OSError) else "its arguments are not valid"
        hint = " ".join(plugin.install_hint.split())
        raise ValueError(f"cannot be started: {cause}. {hint}".strip()) from None


async def _kill_if_running(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def _read_all(pipe: BinaryIO) -> bytes:
    loop = asyncio.get_running_loop()
    reader = asyncio.StreamReader()
    transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    with closing(transport):
        try:
            await reader.readexactly(MAX_BYTES + 1)
        except asyncio.IncompleteReadError as end:
            return end.partial
    raise ValueError(f"printed more than the limit of {MAX_BYTES >> 20} MiB")


def _credential(plugin: Plugin, output: bytes) -> Credential:
    status = _status(plugin, output)
    try:
        authorization = bearer(status.token or "")
    except ValueError as cause:
        raise ValueError(f"gave a bad token: {cause}") from None
    certificate = status.client_certificate_data or ""
    key = status.client_key_data or ""
    is_half_a_pair = bool(certificate) != bool(key)
    if is_half_a_pair or not (authorization or certificate):
        raise ValueError("gave neither a token nor a certificate and key")
    return Credential(authorization, certificate.encode(), key.encode(), _expiry(status))


def _expiry(status: _Status) -> float:
    """A credential that is stale on arrival would start the plugin for every request, so it serves until refused."""
    if not status.expiration_timestamp:
        return math.inf
    expires = status.expiration_timestamp.timestamp()
    return expires if expires > time.time() else math.inf


def _status(plugin: Plugin, output: bytes) -> _Status:
    """Reads a plugin's output as JSON, and else as YAML, as kubectl does.

    The YAML reader alone will not do, as it refuses some JSON: a surrogate pair of escapes, a tab outside the outermost
    braces, or a line break before a colon.
    """
    for parse in (msgspec.json.decode, first_document):
        with suppress(ValueError, msgspec.DecodeError, RecursionError):  # their words may quote the credential
            document = parse(decode_text(output))
            answer = msgspec.convert(typed(document), _ExecCredential)
            if answer.api_version == plugin.api_version:
                return answer.status
    raise ValueError(f"did not print an ExecCredential of {plugin.api_version}")
