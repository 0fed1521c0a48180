"""The checks that need no model. docs/review-checks.md says what each looks for, and what it lets pass."""

from reperform.grader.review.checks.examination import examine
from reperform.grader.review.checks.results import CHECKS, Concern, Control, Examination, Moved, Ran, Step

__all__ = ["CHECKS", "Concern", "Control", "Examination", "Moved", "Ran", "Step", "examine"]
