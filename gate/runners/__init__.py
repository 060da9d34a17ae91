"""One file for each test framework. To add one, follow `support/protocol.py` and list it in `support/registry.py`."""
