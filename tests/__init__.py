"""The suites that drive a live server from outside. `scripts/test-live` runs them."""
