"""Score submissions against results that their runner never sees."""
