"""Keep, sign, log, index and bundle records."""
