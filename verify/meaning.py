"""Say in words what a report establishes, and what it does not."""

from reperform.standards.identities import abbreviated
from reperform.verify.checks.outcome import counted
from reperform.verify.report import Report


def establishes(report: Report) -> list[str]:
    if report.bundle is None:
        return []
    said, stands = ["Its records are unchanged since they were signed."], report.standing
    if report.checked and stands:
        said.append(f"The verdict `{report.verdict}` follows from the output that the run records.")
    if report.attributed:
        signers = ", ".join(map(abbreviated, report.trusted_signers))
        said.append(f"{signers}, whom you trust, signed this {report.bundle.main.kind}.")
    if stands and report.confirmed:
        graders = counted(stands.count(agrees=True), "independent grader")
        said.append(f"{graders} whom you accept signed agreement.")
    if stands and stands.disputed:
        said.append("Somebody whom you accept signed dissent or a dispute.")
    return said


def does_not_establish(report: Report) -> list[str]:
    if report.bundle is None:
        return ["Anything: the bundle is not intact."]
    unsaid = []
    if not report.attributed:
        unsaid.append("Who made it. Anybody can sign an intact record of an invented run.")
    if not report.checked:
        unsaid.append("That its conclusions follow: this version cannot check them.")
    if report.bundle.run is None:
        return unsaid
    listing, stands = report.bundle.listing, report.standing
    if not report.confirmed:
        unsaid.append("That anybody independent, whom you trust, gets the same result.")
    if stands and (stands.expired or stands.superseded_by):
        ended = (
            "a later revision replaces it" if stands.superseded_by else "it has expired under its standard"
        )
        unsaid.append(f"That the run still holds: {ended}.")
    if disputed := [r.record.id[:12] for r in report.other_revisions if r.standing.disputed]:
        unsaid.append(f"That the objections to revision {', '.join(disputed)} were answered.")
    if report.standard and report.standard.looser_than_default:
        unsaid.append(
            f"That the verdict holds under `default`: the standard `{report.standard.terms.name}` is looser."
        )
    if (recipe := report.bundle.run.body.recipe) and recipe.patches:
        unsaid.append("That the code gives this as it was published: the verdict was reached with patches.")
    if listing.withheld:
        unsaid.append("That quotes and code match their sources, which are withheld.")
    if not report.complete:
        unsaid.append("That no dissent was left out: the run's home ledger does not vouch for this bundle.")
    elif any(check.name == "against" for check in report.checks):
        unsaid.append("That no dissent exists outside the ledgers that were consulted.")
    elif listing.log == report.bundle.run.body.log:
        unsaid.append(
            f"That no dissent exists outside the log {listing.log.origin}, or after {listing.time}."
        )
    unsaid.append("That any signer really ran the code, or that the code measures what the claim means.")
    return unsaid
