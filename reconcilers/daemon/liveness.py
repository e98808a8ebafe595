"""Tells whether the loop is stuck. The loop gives signs of life, and the probe asks from a thread of its own."""

import time

GRACE = 300  # seconds: more than any backoff, Retry-After or planning takes


class Liveness:
    def __init__(self) -> None:
        self.quiet_for = 0.0  # how long the next sign of life may rightly take
        self.show_life()

    def show_life(self) -> None:
        self._last_sign = time.monotonic()

    def is_stuck(self) -> bool:
        silence = time.monotonic() - self._last_sign
        return silence > 2 * self.quiet_for + GRACE
