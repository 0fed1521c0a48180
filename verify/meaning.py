"""Say in words what a report establishes, and what it does not."""

from reperform.verify.checks.outcome import counted
from reperform.verify.keys import abbreviated
from reperform.verify.report import Report


def establishes(report: Report) -> list[str]:
    if report.bundle is None:
        return []
    said = ["Its records are unchanged since they were signed."]
    if report.checked:
        said.append(f"The verdict `{report.verdict}` follows from the output that the run records.")
    if report.attributed:
        signers = ", ".join(map(abbreviated, report.signers))
        said.append(f"{signers}, whom you trust, made this {report.bundle.main.kind}.")
    if report.standing and report.confirmed:
        graders = counted(len(report.standing.operators(agrees=True)), "independent grader")
        said.append(f"{graders} whom you trust signed agreement.")
    if report.standing and report.standing.status == "disputed":
        said.append("A grader whom you trust signed dissent.")
    return said


def does_not_establish(report: Report) -> list[str]:
    if report.bundle is None:
        return ["Anything: the bundle is not intact."]
    listing, stands = report.bundle.listing, report.standing
    unsaid = []
    if not report.attributed:
        unsaid.append("Who made it. Anybody can sign an intact record of an invented run.")
    if not report.confirmed:
        unsaid.append("That anybody independent, whom you trust, gets the same result.")
    if stands and stands.expired:
        unsaid.append("That the run still holds: it has expired under its standard.")
    if report.standard and report.standard.looser_than_default:
        unsaid.append(
            f"That the verdict holds under `default`: the standard `{report.standard.terms.name}` is looser."
        )
    if listing.withheld:
        unsaid.append("That quotes and code match their sources, which are withheld.")
    if not report.checked:
        unsaid.append("That its conclusions follow: this version cannot check them.")
    if not report.complete:
        unsaid.append("That no dissent was left out: the run's home ledger did not make this bundle.")
    elif report.bundle.run and listing.log == report.bundle.run.body.log:
        unsaid.append(
            f"That no dissent exists outside the log {listing.log.origin}, or after {listing.time}."
        )
    unsaid.append("That any signer really ran the code, or that the code measures what the claim means.")
    return unsaid
