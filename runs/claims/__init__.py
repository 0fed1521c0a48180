"""Find the results that a document asserts, by rules."""
