"""The rows that a decision adds to the index."""

import json
from collections.abc import Iterator

from reperform.ledger.index.tables import Row
from reperform.ledger.ledger import Ledger
from reperform.verify.inquiries.deciding import usable
from reperform.verify.records.decision import Decision
from reperform.verify.standing import expiry


def decision_rows(ledger: Ledger, position: int, record: str, asked: Decision) -> Iterator[tuple[str, Row]]:
    terms, inquiry = ledger.objects.standard(asked.standard).terms, asked.inquiry
    yield (
        "decisions",
        {
            "id": record,
            "position": position,
            **asked.model_dump(include={"question", "previous", "signers", "time"}),
            **inquiry.model_dump(include={"decision", "reason", "confidence", "sources", "rests_on_model"}),
            "standard": terms.name,
            "standard_digest": asked.standard,
            "expires": expiry(asked.time, terms),
            "model": inquiry.model and inquiry.model.name,
            "challenges": len(inquiry.challenges),
            "parties": json.dumps([party.model_dump() for party in asked.parties]),
            "ledger": asked.log.origin,
        },
    )
    if terms.inquiry is None:
        return
    for criterion, found in zip(terms.inquiry.criteria, inquiry.criteria, strict=False):
        said = {"decided_by": found.by, "citations": len(found.citations), "mandatory": criterion.mandatory}
        yield "criteria", {"id": record, **found.model_dump(exclude={"citations"}), **said}
    counting = usable(terms.inquiry, inquiry.evidence, {each.source for each in inquiry.set_aside})
    for number, source in enumerate(inquiry.evidence, 1):
        category = terms.inquiry.category_of(source.place)
        yield (
            "evidence",
            {
                "id": record,
                "source": number,
                **source.model_dump(include={"url", "final_url", "fate", "status"}),
                "fetched": source.time,
                "category": category.name if category else "other",
                "digest": source.code.tree if source.code else source.content,
                "counted": source in counting,
            },
        )
