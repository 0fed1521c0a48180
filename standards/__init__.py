"""The vocabulary and the rules: numbers, metrics, claims, verdicts, tolerance and errors."""
