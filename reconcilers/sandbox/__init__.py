"""The sandbox is a real control plane on loopback, which the demo, the tests and the benchmarks share."""
