"""Works out who we are to a cluster, and how we get there.

`kubeconfig.py` turns a context into an `Endpoint`. From that, each request gets its credential, TLS settings and proxy.
"""
