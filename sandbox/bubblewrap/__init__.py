"""The Linux back end: namespaces by bubblewrap, limits by the kernel and a watchdog."""
