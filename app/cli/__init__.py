"""The command line. It prints what the rooms decide, and decides nothing."""
