"""tools/demo. It runs inside tests/lab/sandbox."""
