"""An NVIDIA GPU, for the jobs of a user who asks for one."""
