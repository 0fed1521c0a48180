"""Record what a job downloads, and replay it with no network."""
