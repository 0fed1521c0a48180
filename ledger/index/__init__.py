"""The derived Parquet index, and SQL over it."""
