"""Suites on GitHub: pull requests, a workflow as the runner, and the formats that it may speak."""
