"""Asking a source again."""

from reperform.runs.reverify import from_source
from tests.driving import PARITY, commit, project


def test_a_revision_from_the_source_keeps_the_choices_and_the_claim(author, repository):
    source = repository(PARITY | {"other.py": 'import os; print("accuracy:", os.environ["A"])'})
    first = author("run", source, "--command", "python other.py", "--env", "A=0.875").json["run"]
    commit(source, project(claim="Its F1 score is 0.41.\n\nIt reaches an accuracy of 95.0%."))
    later = from_source(author.workshop, author.ledger, first, {"local:project": str(source)}).record.body
    assert (later.previous, later.verdict, later.recipe.command) == (first, "contradicted", "python other.py")
    assert (later.findings[0].claim.value, later.pointer) == ("95.0", None)
    assert later.asked.source == "local:project"
