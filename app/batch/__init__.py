"""Many submissions from one spreadsheet, and one table of what came of them."""
