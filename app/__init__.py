"""Reperform: rerun published numbers, and keep signed records of what happened.

This runs on every import of a room, so it loads nothing.
"""
