"""The pages, and the sections that several of them share."""
