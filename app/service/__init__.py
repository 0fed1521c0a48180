"""The HTTP service: the API, the ledger's files and the pages."""
