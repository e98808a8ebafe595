"""The loop lives here, with its lease, probes, metrics and signals."""
