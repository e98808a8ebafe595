"""Tells the loop when each job with a fixed interval is due.

Each interval has its beats, which are the moments at which its jobs start. Jobs with the same interval start together,
so that they share their reads and their report.
"""

import math
import random
from collections.abc import Collection

JITTER = 0.1
SHORTEST_PAUSE = 0.005


class Schedule:
    def __init__(self) -> None:
        self._next_beat: dict[float, float] = {}  # by interval

    def is_due(self, interval: float, now: float) -> bool:
        return self._next_beat.get(interval, now) <= now

    def begin(self, interval: float, now: float) -> None:
        """Begins the wait for the next beat. Jitter only shortens it, so that no change waits longer than promised."""
        self._next_beat[interval] = now + interval * random.uniform(1 - JITTER, 1)

    def pause(self, intervals: Collection[float], now: float) -> float:
        """Gives the seconds until the next beat of any of these intervals."""
        return min((self._pause_for(interval, now) for interval in intervals), default=math.inf)

    def _pause_for(self, interval: float, now: float) -> float:
        if self.is_due(interval, now):  # The beat is overdue as all its jobs are still busy, so look again shortly.
            return max(interval * JITTER, SHORTEST_PAUSE)
        return self._next_beat[interval] - now
