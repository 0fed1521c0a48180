"""Turn what the user named into a document and pinned code."""
