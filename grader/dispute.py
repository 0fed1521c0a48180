"""Sign an objection to a run."""

from collections.abc import Sequence

from reperform.ledger.history import PastRun
from reperform.ledger.ledger import Ledger
from reperform.ledger.signing import Attachments, Authorship, file_new
from reperform.standards.errors import InputError
from reperform.verify.records.dispute import LONGEST_TEXT, MOST_EVIDENCE, Dispute
from reperform.verify.records.record import Record
from reperform.verify.signer import Signer
from reperform.verify.standing import may_dispute


def dispute(
    ledger: Ledger,
    past: PastRun,
    reason: str,
    evidence: Sequence[str],
    authorship: Authorship,
    *,
    keyless: bool,
) -> Record[Dispute]:
    """A keyless identity is known only after signing, so then it is the reader who applies the standard."""
    ledger.require_writable()
    texts = [reason.strip(), *(item.strip() for item in evidence)]
    if not all(0 < len(text) <= LONGEST_TEXT for text in texts) or len(evidence) > MOST_EVIDENCE:
        raise InputError(
            f"a dispute has a reason and up to {MOST_EVIDENCE} pieces of evidence,"
            f" of 1 to {LONGEST_TEXT:,} characters each",
            "link to anything longer with --evidence URL",
        )
    dossier, run, terms = past.dossier, past.record, past.standard.terms
    us = [Signer(name) for name in (ledger.home.identity, *authorship.signers)]
    if not keyless and not may_dispute(us, dossier.attesters(run), terms, dossier.trust):
        raise InputError(
            f"the standard `{terms.name}` lets only the parties dispute {run.title}, and you are not one",
            "anybody may `regrade` it",
        )
    own = ledger.home.keys.own().keys() - ledger.home.keys.revoked()
    for earlier in dossier.records.of(Dispute):
        if earlier.body.about == run.id and any(signer.id in own for signer in dossier.attesters(earlier)):
            raise InputError(
                f"you have disputed {run.title} already, in {earlier.title}",
                f"`reperform export {earlier.id[:12]}` writes that dispute",
            )
    return file_new(
        ledger, Dispute, Attachments(), authorship, about=run.id, reason=texts[0], evidence=tuple(texts[1:])
    )
