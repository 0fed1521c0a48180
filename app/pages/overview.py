"""A line for every run, to list, search and count. It is kept in memory, and follows the log as that grows."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from threading import Lock

from reperform.ledger.catalog import Catalog
from reperform.ledger.family import below, family, key_changes, root_of
from reperform.ledger.history import past_run
from reperform.ledger.ledger import Ledger
from reperform.pages.plots import Timeline, timeline
from reperform.pages.rows import Row, indexed_rows, row_of
from reperform.standards.model import timestamp
from reperform.verify.canonical import sha256

# Past this many new entries, one query of the index costs less than reading their runs.
_FEW = 40


@dataclass(frozen=True)
class Overview:
    """`by_id` is in the order of filing. Counts leave out runs whose signer is not trusted."""

    by_id: Mapping[str, Row]
    entries: int

    @cached_property
    def rows(self) -> list[Row]:
        return list(reversed(list(self.by_id.values())))

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(name for row in self.rows if row.trusted for name in ("runs", row.verdict, row.status))

    @cached_property
    def timeline(self) -> Timeline | None:
        return timeline((row.time, row.verdict) for row in self.rows if row.trusted)

    def matching(self, text: str, facets: Mapping[str, str]) -> list[Row]:
        words, wanted = text.lower().replace("_", " ").split(), {(n, v) for n, v in facets.items() if v}
        found = [row for row in self.rows if wanted <= row.facets.items()] if wanted else self.rows
        return [row for row in found if all(word in row.searched for word in words)] if words else found


class _Follower:
    """Gives the present overview of one ledger, never an older one, and reads again only what may have changed."""

    def __init__(self) -> None:
        self._lock, self._known, self._trust = Lock(), Overview({}, 0), ""
        self._root, self._good_until = b"", ""

    def of(self, ledger: Ledger) -> Overview:
        with self._lock, ledger.catalog() as catalog:
            head, known, now = catalog.head, self._known, timestamp(datetime.now(UTC))
            grew = 0 < known.entries <= head.size and head.tiles.subtree(0, known.entries) == self._root
            trust = trust_mark(ledger, catalog)
            holds = grew and trust == self._trust and now < self._good_until
            if holds and head.size == known.entries:
                return known
            if holds and head.size - known.entries <= _FEW:
                rows = {**known.by_id}
                for position, run in sorted(_touched(catalog, known.entries)):
                    rows[run] = row_of(past_run(ledger, run), position)
            else:
                rows = {row.run: row for row in indexed_rows(ledger) if row.position < head.size}
            self._known, self._trust, self._root = Overview(rows, head.size), trust, head.checkpoint.root
            self._good_until = min(
                (r.expires for r in rows.values() if r.expires and r.expires > now), default="never"
            )
            return self._known


_followers: dict[tuple[Path, Path], _Follower] = {}


def overview_of(ledger: Ledger) -> Overview:
    return _followers.setdefault((ledger.home.folder, ledger.folder), _Follower()).of(ledger)


def trust_mark(ledger: Ledger, catalog: Catalog) -> str:
    """Changes with all that bears on a run's standing from outside its own family, but for the time."""
    home = ledger.home
    files = [home.folder / "trust.toml", *filter(None, [home.sigstore_config])]
    files += sorted(
        path for name in ("mirror.json", "checkpoint") for path in home.folder.glob(f"mirrors/*/{name}")
    )
    general = [*key_changes(catalog), *below(catalog, catalog.latest("standard", -1))]
    names = [*home.keys.own(), *sorted(home.keys.revoked()), *(filed.entry.id for filed in general)]
    return sha256(
        b"\0".join([*(path.read_bytes() for path in files if path.is_file()), " ".join(names).encode()])
    )


def _touched(catalog: Catalog, start: int) -> Iterator[tuple[int, str]]:
    """The position and id of each run in whose family something was filed since."""
    for root in {root_of(catalog, filed.entry.id) for filed in catalog.since(start)}:
        members = family(catalog, root)
        yield from (
            (f.position, f.entry.id) for f in members if (f.entry.type, f.entry.kind) == ("record", "run")
        )
