"""Write receipts, each bound to the one before."""

from collections.abc import Sequence
from typing import Literal

from reperform.standards.standard import Standard
from reperform.verify.canonical import canonical, sha256
from reperform.verify.records.receipts import Opened, Outcome, Receipt


class Chain:
    def __init__(self, standard: Standard, earlier: Sequence[Receipt] = ()) -> None:
        self.head = sha256(canonical(earlier[-1])) if earlier else standard.digest
        self.receipts = list(earlier)

    def add(
        self,
        step: str,
        kind: Literal["model", "tool"],
        name: str,
        outcome: Outcome,
        *,
        request: bytes,
        reply: str | None = None,
        detail: str = "",
        tokens: int = 0,
        opened: tuple[Opened, ...] = (),
    ) -> None:
        receipt = Receipt(
            previous=self.head,
            step=step,
            kind=kind,
            name=name[:200],
            outcome=outcome,
            detail=detail[:500],
            request=sha256(request),
            reply=None if reply is None else sha256(reply.encode(errors="replace")),
            tokens=tokens,
            opened=opened,
        )
        self.receipts.append(receipt)
        self.head = sha256(canonical(receipt))

    @property
    def tokens(self) -> int:
        return sum(receipt.tokens for receipt in self.receipts)

    @property
    def content(self) -> bytes:
        return b"".join(canonical(receipt) + b"\n" for receipt in self.receipts)
