"""How code says no to a proposal."""


class Rejected(Exception):
    """Why a proposal is not used, in our own words: nothing that a model writes is shown as ours."""


def demand(holds: object, otherwise: str) -> None:
    if not holds:
        raise Rejected(otherwise)
