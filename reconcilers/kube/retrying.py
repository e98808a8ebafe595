"""Which faults are worth another try, and how long to wait for it."""

import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception, stop_after_attempt

from reconcilers.kube.faults import Cause, Fault

T = TypeVar("T")

ATTEMPTS = 5
FIRST_BACKOFF = 0.1  # seconds; it doubles, and jitter adds up to half
LONGEST_RETRY_AFTER = 60


async def retried(attempt: Callable[[], Awaitable[T]], pause: Callable[[float], Awaitable[None]]) -> T:
    # Nearly every first attempt is the last, and is spared tenacity's cost and its reference cycles.
    try:
        return await attempt()
    except Fault as fault:
        if not _may_pass(fault):
            raise
        unjudged = [fault]

    async def again() -> T:
        if unjudged:
            raise unjudged.pop()
        return await attempt()

    stop, retry = stop_after_attempt(ATTEMPTS), retry_if_exception(_may_pass)
    return await AsyncRetrying(sleep=pause, stop=stop, wait=_backoff, retry=retry, reraise=True)(again)


def _may_pass(failure: BaseException) -> bool:
    return (
        isinstance(failure, Fault)
        and failure.cause in (Cause.PASSING, Cause.BROKEN, Cause.NO_CONNECTION)
        and failure.retry_after <= LONGEST_RETRY_AFTER
    )


def _backoff(state: RetryCallState) -> float:
    failure = state.outcome.exception() if state.outcome else None
    asked = failure.retry_after if isinstance(failure, Fault) else 0
    return asked + FIRST_BACKOFF * 2.0 ** (state.attempt_number - 1) * random.uniform(1, 1.5)
