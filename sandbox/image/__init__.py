"""Root file systems built from conda-forge locks, named by their OCI digest."""
