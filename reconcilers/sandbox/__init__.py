"""A real control plane on loopback, shared by the demo, the tests and the benchmarks."""
