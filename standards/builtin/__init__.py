"""The built-in standards, as TOML files."""
