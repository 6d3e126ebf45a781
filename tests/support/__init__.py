"""Stand-ins and builders that the tests and the benchmarks share."""
