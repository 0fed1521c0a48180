"""Work that a server has accepted: what was ordered, where it stands, and the processes that do it."""
