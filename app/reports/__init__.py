"""Tell others what the ledger has learnt: GitHub issues, webhooks and a feed. Keep its runs current."""
