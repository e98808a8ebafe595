"""Talks to clusters. No other folder knows lightkube or HTTP.

A request starts in `client.py`, which gates, retries and explains it. `connection.py` builds it, `transport.py` adds
the credential, and `pool.py` finds it a socket. `responses.py` or `faults.py` then makes sense of the answer.
"""
