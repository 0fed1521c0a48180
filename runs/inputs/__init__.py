"""Local weights and data: pinned by digest, mounted where they lie, and kept out of every record."""
