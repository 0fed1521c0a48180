"""The named checks of docs/format.md."""
