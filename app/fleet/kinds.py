"""All that depends on the kind of order: what a worker is given, what it does, and what it must hand back."""

from dataclasses import replace
from typing import assert_never

from reperform.fleet.messages import Assignment
from reperform.grader.regrade import Allowance, regrade
from reperform.jobs.orders import Order, ReverifyOrder, RunOrder
from reperform.jobs.requests import choices_of, request_for
from reperform.ledger.exchange import import_bundle
from reperform.ledger.history import revisable
from reperform.ledger.ledger import Ledger
from reperform.ledger.signed_standards import offered_standard
from reperform.ledger.signing import Authorship
from reperform.runs import pipeline
from reperform.runs.asking import asked_for
from reperform.runs.reverify import from_source, reverify
from reperform.sandbox.workshop import Workshop
from reperform.standards.standard import parse_standard
from reperform.verify.bundle import Bundle
from reperform.verify.records.grading import Grading
from reperform.verify.records.header import Header
from reperform.verify.records.run import Run


def regrades_of(order: Order) -> int:
    return order.regrades if isinstance(order, RunOrder) else 0


def materials(ledger: Ledger, order: Order) -> tuple[str | None, str | None]:
    """The run and the standard of an assignment."""
    if isinstance(order, RunOrder):
        return None, offered_standard(ledger, order.standard).content.decode()
    if isinstance(order, ReverifyOrder):
        return revisable(ledger, order.run).record.id, None
    assert_never(order)


def perform(workshop: Workshop, ledger: Ledger, assignment: Assignment, given: Bundle | None) -> str:
    """On a worker. The id of the record that it made."""
    order, cosigner = assignment.order, assignment.cosigner
    authorship = Authorship((cosigner,) if cosigner else (), assignment.log, owner=cosigner)
    if given and assignment.regrade:
        # For strangers, a workshop pulls only the images that its operator lists.
        return regrade(workshop, ledger, given, Allowance(workshop.limits.run, image=True), authorship).id
    if given:
        import_bundle(ledger, given)
    if isinstance(order, RunOrder):
        standard = parse_standard((assignment.standard or "").encode(), "the server's standard")
        request = request_for(order, standard, workshop.home)
        request = replace(request, limits=request.limits.capped_by(assignment.limits), authorship=authorship)
        return pipeline.run(workshop, ledger, request).run.record.id
    if isinstance(order, ReverifyOrder):
        again = from_source if order.afresh else reverify
        return again(workshop, ledger, order.run, authorship=authorship).record.id
    assert_never(order)


def departure(workshop: Workshop, ledger: Ledger, order: Order, run: str | None, made: Header) -> str | None:
    """On the server. How a record differs from the order, or with `run` from a grading of that."""
    if run:
        return (
            None if isinstance(made, Grading) and made.about == run else "it is no grading of the job's run"
        )
    if not isinstance(made, Run):
        return "it is not a run"
    ordered: dict[str, object]
    if isinstance(order, RunOrder):
        ordered = {
            "asked": asked_for(workshop, order.url, choices_of(order), every_claim=False),
            "standard": offered_standard(ledger, order.standard).digest,
            "previous": None,
        }
    elif isinstance(order, ReverifyOrder):
        latest = revisable(ledger, order.run).record
        kept = ("standard",) if order.afresh else ("standard", "asked", "request", "source", "recipe_digest")
        ordered = {"previous": latest.id, **{name: getattr(latest.body, name) for name in kept}}
        if (made.asked and made.asked.source) != (latest.body.asked and latest.body.asked.source):
            return "it is of another source"
    else:
        assert_never(order)
    differing = [name for name, value in ordered.items() if getattr(made, name) != value]
    return f"its `{differing[0]}` is not what the job ordered" if differing else None
