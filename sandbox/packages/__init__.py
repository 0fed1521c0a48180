"""Python packages: resolved as of a date, fetched by hash, built and installed in the sandbox."""
