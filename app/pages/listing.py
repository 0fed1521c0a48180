"""The pages about all runs: the front page, the list, and verdicts over time."""

from collections.abc import Mapping, Sequence
from typing import get_args

from reperform.ledger.index.query import VIEWS
from reperform.ledger.ledger import Ledger
from reperform.pages.links import Links
from reperform.pages.overview import Overview
from reperform.pages.rendering import render
from reperform.standards.standard import Standard
from reperform.standards.verdicts import Verdict
from reperform.verify.standing import Status

FACETS = {"verdict": tuple(Verdict), "status": get_args(Status), "signer": ("trusted", "untrusted")}
# A file is searched in the browser, so it holds more.
_PAGE_SIZES = {"served": 50, "files": 1000}


def front_page(ledger: Ledger, overview: Overview, links: Links, standards: Sequence[Standard] = ()) -> bytes:
    """`standards` are those that a submitter may choose."""
    return render(
        "front.html", links, log=ledger.identity, overview=overview, standards=standards, views=VIEWS
    )


def trends_page(ledger: Ledger, overview: Overview, links: Links) -> bytes:
    return render("trends.html", links, log=ledger.identity, overview=overview)


def runs_page(
    ledger: Ledger, overview: Overview, links: Links, page: int, asked: Mapping[str, str] | None = None
) -> bytes:
    """`asked` may have the words to look for as `q`, and a value for each facet."""
    wanted = {name: (asked or {}).get(name, "") for name in ("q", *FACETS)}
    found = overview.matching(wanted["q"], {name: wanted[name] for name in FACETS})
    size, pages = _PAGE_SIZES[links.medium], page_count(len(found), links)
    page = min(max(page, 1), pages)
    shown = {
        "rows": found[(page - 1) * size : page * size],
        "found": len(found),
        "page": page,
        "pages": pages,
    }
    return render("runs.html", links, log=ledger.identity, facets=FACETS, wanted=wanted, **shown)


def page_count(rows: int, links: Links) -> int:
    return max(-(-rows // _PAGE_SIZES[links.medium]), 1)
