"""Scripts that run inside the sandbox, on any Python from 2.7. So their types are in comments."""
