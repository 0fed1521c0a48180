"""Records as plain data, for the command line, the API and the pages alike."""
