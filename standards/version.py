"""The versions that records carry."""

VERSION = "0.1.0"

# Raise this whenever a change could give another verdict or agreement for the same observations, and
# keep the old rules callable: a record is always checked under its own.
RULES = 1
