"""Benchmarks of the governance plane. Run each from the repository's root with `python -m`."""
