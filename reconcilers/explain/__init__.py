"""Says why one object is as it is: it plans the jobs that have to do with the object, and keeps what they say about it.

`explaining.py` answers a question on one cluster, and `listening.py` makes each job's part of that answer.
"""

from reconcilers.explain.explaining import explain
from reconcilers.explain.explanations import Account, Explanation, Question, State

__all__ = ["Account", "Explanation", "Question", "State", "explain"]
