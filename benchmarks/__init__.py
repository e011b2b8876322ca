"""widemargin beside its rivals: `python -m benchmarks --help`."""
