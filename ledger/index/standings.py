"""Work out, for the reader of a query, where the runs stand that a join alone cannot place.

Those are the runs with a grading, a dispute, a review, a revision, an endorsement or keyless provenance. They go
through the same rules as a bundle does, from the index's rows, so that no signature is checked twice.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

import duckdb

from reperform.ledger.index.tables import Row, columns
from reperform.ledger.knowledge import knowledge
from reperform.ledger.ledger import Ledger
from reperform.standards.identities import Party
from reperform.verify.dossier import makers_of
from reperform.verify.inquiries.consensus import is_provisional
from reperform.verify.signer import Signer
from reperform.verify.standing import Act, Lineage, Rules
from reperform.verify.trust import Trust

READER_TABLES = {
    "authors": columns(VARCHAR="identity"),
    "standings": columns(
        VARCHAR="run signer status superseded_by reviewed",
        TIMESTAMP="expires",
        BIGINT="agreeing dissenting disputes",
        BOOLEAN="trusted provisional",
    ),
    "votes": columns(VARCHAR="record signer operator not_counted", BOOLEAN="trusted"),
}

_ACTS = """
WITH comments AS (
    SELECT grading AS id, 'grading' AS kind, time, run, signers, agrees, checkable FROM stored.gradings
    UNION ALL SELECT dispute, 'dispute', time, run, signers, NULL, checkable FROM stored.disputes
    UNION ALL SELECT review, 'review', time, run, signers, agrees, checkable FROM stored.reviews WHERE run IS NOT NULL
), eventful AS (
    SELECT run FROM comments
    UNION SELECT unnest([run, previous]) FROM stored.runs WHERE previous IS NOT NULL
    UNION SELECT record FROM stored.signers WHERE time IS NOT NULL OR endorses != []
), acts AS (
    SELECT id, kind, time, run AS topic, signers AS named, agrees, checkable, NULL AS standard FROM comments
    UNION ALL SELECT run, 'run', time, previous, signers, NULL, true, standard_digest
    FROM stored.runs SEMI JOIN eventful USING (run)
    UNION ALL SELECT id, 'run', time, previous, signers, NULL, true, standard_digest FROM stored.decisions
), attesters AS (
    SELECT record AS id, list((identity, aliases, owner_id, time, endorses)) AS signers
    FROM stored.signers WHERE record IN (SELECT id FROM acts) GROUP BY record
)
SELECT id, kind, strftime(time, '%Y-%m-%dT%H:%M:%SZ'), topic, named, signers, agrees, checkable, standard
FROM acts LEFT JOIN attesters USING (id)
"""


def reader_rows(
    ledger: Ledger, connection: duckdb.DuckDBPyConnection, now: datetime, others: Sequence[Ledger] = ()
) -> Iterator[tuple[str, Row]]:
    rows = connection.sql(_ACTS).fetchall()
    standards = {row[0]: row[-1] for row in rows if row[-1]}
    known = knowledge(ledger.home, standards.values(), others)
    trust, acts = ledger.home.trust().informed_by(known), {}
    for record, kind, time, topic, named, signers, agrees, checkable, _ in rows:
        acts[record] = Act(
            record,
            kind,
            time,
            topic,
            named,
            trust.admitted(_signers(named, signers or ())),
            agrees,
            checkable,
        )
    keys = {key for identity in trust.identities for key in trust.line_of(identity)}
    for author in trust.as_role(map(Signer, keys), "author"):
        yield "authors", {"identity": author.id}

    asked = connection.sql("SELECT id, parties, rests_on_model FROM stored.decisions").fetchall()
    decisions = {id_: ([Party(**party) for party in json.loads(named)], rests) for id_, named, rests in asked}

    @cache
    def rules(digest: str) -> Rules:
        holder = next((other for other in others if digest in other.store), ledger)
        return Rules(holder.objects.standard(digest).terms, makers_of(digest, known, trust))

    for lineage in _lineages(acts, trust):
        for run in lineage.acts.keys() & standards.keys():
            parties, rests_on_model = decisions.get(run, ((), False))
            held = rules(standards[run])
            stands = lineage.standing(run, replace(held, terms=held.terms.with_parties(parties)), now)
            counts = {"agreeing": stands.count(agrees=True), "dissenting": stands.count(agrees=False)}
            counts["disputes"] = sum(dispute.not_counted is None for dispute in stands.disputes)
            facts = {
                name: getattr(stands, name)
                for name in ("signer", "status", "superseded_by", "expires", "reviewed")
            }
            facts["provisional"] = is_provisional(rests_on_model, stands)
            yield "standings", {"run": run, "trusted": stands.attributed, **facts, **counts}
            yield from (("votes", vars(vote)) for vote in (*stands.votes, *stands.disputes, *stands.reviews))


def _signers(named: list[str], rows: Sequence[tuple[Any, ...]]) -> Iterator[Signer]:
    for identity, aliases, owner_id, time, _ in rows:
        names = {identity, *aliases}
        endorsers = (row[0] for row in rows if row[0] in named and names.intersection(row[4]))
        yield Signer(
            identity, tuple(aliases), owner_id, time, () if names.intersection(named) else tuple(endorsers)
        )


def _lineages(acts: dict[str, Act], trust: Trust) -> Iterator[Lineage]:
    by_topic: dict[str | None, list[Act]] = defaultdict(list)
    for act in acts.values():
        by_topic[act.topic].append(act)
    for first in by_topic[None]:
        members = [first]
        for act in members:
            members += by_topic.get(act.id, ())
        yield Lineage(members, trust)
