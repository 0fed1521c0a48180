"""Web pages, rendered from a ledger: served, published as files, or as one self-contained report."""
