"""What a reader knows beside its trust file: key changes and signed standards, from the ledgers at hand."""

from collections.abc import Iterable, Iterator

from reperform.ledger.family import key_changes, signed_standards
from reperform.ledger.home import Home
from reperform.ledger.ledger import Ledger
from reperform.ledger.mirror import remembered
from reperform.verify.evidence import Records


def knowledge(home: Home, standards: Iterable[str] = ()) -> Records:
    """A thief's bundle leaves the revocation out, so every ledger here is asked. Nothing is fetched."""
    digests, known = set(standards), Records()
    for ledger in _at_hand(home):
        with ledger.catalog() as catalog:
            held = [*key_changes(catalog), *signed_standards(catalog, digests)]
        known += ledger.records(filed.entry for filed in held if filed.entry.object in ledger.store)
    return known


def _at_hand(home: Home) -> Iterator[Ledger]:
    own = [home.ledger_folder] if (home.ledger_folder / "ledger.json").exists() else []
    return (Ledger(home, folder) for folder in (*own, *(folder for folder, _ in remembered(home))))
