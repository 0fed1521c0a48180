"""Build images and environments, and execute other people's code in them."""
