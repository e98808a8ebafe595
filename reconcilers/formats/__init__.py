"""Reads YAML, JSON, kubeconfigs, PEM and X.509, and the files that they come in. Nothing here contacts a cluster."""
