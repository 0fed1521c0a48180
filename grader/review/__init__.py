"""A second, deeper look at a run: does a number that reproduces mean what it says?"""
