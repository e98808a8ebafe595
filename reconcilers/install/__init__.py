"""Getting reconcile into a cluster: manifests, the doctor, the example configuration and its schema."""
