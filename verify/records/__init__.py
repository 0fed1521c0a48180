"""The kinds of record, as docs/format.md describes them."""
