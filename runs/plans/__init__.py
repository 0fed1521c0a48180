"""Decide what to run and what it needs. Nothing here is given a claimed value."""
