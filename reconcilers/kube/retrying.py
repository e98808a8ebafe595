"""Decides for the client which faults are worth another try, and how long to wait for it."""

import random
from collections.abc import Awaitable, Callable
from typing import Any, TypeGuard, TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_result, stop_after_attempt

from reconcilers.kube.faults import Cause, Fault

T = TypeVar("T")

RETRIES = 4
FIRST_BACKOFF = 0.1  # seconds; it doubles, and jitter adds up to half
LONGEST_RETRY_AFTER = 60  # seconds; if the server asks for a longer wait, there is no retry

_TEMPORARY = (Cause.PASSING, Cause.BROKEN, Cause.NO_CONNECTION)


async def retried(attempt: Callable[[], Awaitable[T | Fault]], pause: Callable[[float], Awaitable[None]]) -> T | Fault:
    """Gives the first answer that is not worth another try, or else the last fault.

    Tenacity takes over from the second attempt: on the first it would cost a sixth of a write's CPU.
    """
    first = await attempt()
    if not _is_worth_retrying(first):
        return first
    await pause(_backoff(first, retries=0))
    retrying = AsyncRetrying(
        sleep=pause,
        stop=stop_after_attempt(RETRIES),
        wait=lambda state: _backoff(_last_answer(state), retries=state.attempt_number),
        retry=retry_if_result(_is_worth_retrying),
        retry_error_callback=_last_answer,
    )
    return await retrying(attempt)


def _is_worth_retrying(answer: object) -> TypeGuard[Fault]:
    return isinstance(answer, Fault) and answer.cause in _TEMPORARY and answer.retry_after <= LONGEST_RETRY_AFTER


def _last_answer(state: RetryCallState) -> Any:
    return state.outcome.result() if state.outcome else None


def _backoff(fault: Fault, retries: int) -> float:
    return fault.retry_after + FIRST_BACKOFF * 2.0**retries * random.uniform(1, 1.5)
