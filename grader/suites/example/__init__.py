"""The files that `suite new` writes."""
