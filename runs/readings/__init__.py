"""Find labelled numbers in program output, whether a run printed it or an author pasted it."""
