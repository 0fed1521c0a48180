"""Find the standard that a user named, and sign one."""

from pathlib import Path

from reperform.ledger.exchange import import_bundle, intact_bundle
from reperform.ledger.ledger import Ledger
from reperform.ledger.signing import Attachments, Authorship, file_new
from reperform.ledger.site import is_url, opened
from reperform.standards.errors import InputError
from reperform.standards.limits import MB, Limits
from reperform.standards.standard import BUILT_IN, Standard, built_in, parse_standard
from reperform.verify.records.record import Record
from reperform.verify.records.standard import SignedStandard


def load_standard(name: str, limits: Limits, filing_in: Ledger | None = None) -> Standard:
    """A built-in one, a TOML file, or the bundle of a signed one, whose signature is filed if asked."""
    if name in BUILT_IN:
        return built_in(name)
    if not is_url(name) and not Path(name).exists():
        raise InputError(f"there is no standard {name!r}", f"use {', '.join(BUILT_IN)}, or a file")
    with opened(name, 16 * MB) as file:
        content = file.read(MB + 1)
    if not content.startswith(b"PK\x03\x04"):
        if len(content) > MB:
            raise InputError(f"{name} is too large to be a standard", "check the path")
        return parse_standard(content, name)
    with intact_bundle(name, limits) as bundle:
        if bundle.standard is None or bundle.main.kind != "standard":
            raise InputError(f"{name} is the bundle of a {bundle.main.kind}", "see `reperform standard sign`")
        if filing_in:
            import_bundle(filing_in, bundle)
    return bundle.standard


def sign_standard(ledger: Ledger, standard: Standard, authorship: Authorship) -> Record[SignedStandard]:
    ledger.require_writable()
    attachments = Attachments()
    digest = attachments.add("standard", standard.content)
    return file_new(ledger, SignedStandard, attachments, authorship, standard=digest)
