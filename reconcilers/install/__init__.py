"""These commands get reconcile into a cluster: `init`, `schema`, `manifests` and `doctor`."""
