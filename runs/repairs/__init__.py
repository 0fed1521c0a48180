"""Small rules that answer a failure. None is told a number, and none may change data or settings."""
