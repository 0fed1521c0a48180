"""Attribute a number in a run's output to a measure. Nothing here is given a claimed value."""
