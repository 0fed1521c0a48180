"""Record formats and every check on them. It reads the bytes it is given: no network, no clock."""
