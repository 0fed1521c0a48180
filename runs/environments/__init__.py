"""Work out the Python, packages and programs that a plan needs."""
