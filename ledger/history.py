"""Read past runs back, as they stand now with this installation."""

from dataclasses import dataclass
from datetime import UTC, datetime

from reperform.ledger.ledger import Ledger, family
from reperform.standards.errors import InputError
from reperform.standards.standard import Standard
from reperform.verify.evidence import Records
from reperform.verify.records.record import Record
from reperform.verify.records.run import Run
from reperform.verify.standing import Standing, standing
from reperform.verify.trust import Trust


@dataclass(frozen=True)
class PastRun:
    record: Record[Run]
    records: Records
    standard: Standard
    standing: Standing
    signers: tuple[str, ...]
    attributed: bool


def past_run(ledger: Ledger, name: str) -> PastRun:
    """The run with this id, or the one that the record with this id is about."""
    named, records = ledger.concerning(name)
    run = records.run_of(named)
    if run is None:
        raise InputError(f"{named.title} is not a run, nor about one", "see `reperform list`")
    return _assess(ledger, run, records, ledger.home.trust())


def latest_runs(ledger: Ledger, count: int) -> list[PastRun]:
    with ledger.catalog() as catalog:
        families = [family(catalog, filed.entry) for filed in catalog.latest("run", count)]
    trust = ledger.home.trust()
    groups = (ledger.records(filed.entry for filed in members) for members in families)
    return [_assess(ledger, run, records, trust) for records in groups for run in records.of(Run)]


def earlier_answer(ledger: Ledger, request: str) -> PastRun | None:
    """The latest unexpired run of this request that this installation made in this ledger."""
    with ledger.catalog() as catalog:
        candidates = catalog.answering(request)
    for filed in reversed(candidates):
        past = past_run(ledger, filed.entry.id)
        body = past.record.body
        ours = body.log == ledger.identity and ledger.home.identity in past.signers
        if ours and body.request == request and not past.standing.expired:
            return past
    return None


def _assess(ledger: Ledger, run: Record[Run], records: Records, trust: Trust) -> PastRun:
    standard = ledger.objects.standard_of(run.body)
    signers = records.signers_of(run)
    stands = standing(run, standard.terms, records, trust, datetime.now(UTC))
    return PastRun(run, records, standard, stands, tuple(signers), bool(trust.as_role(signers, "author")))
