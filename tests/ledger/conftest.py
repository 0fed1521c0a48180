import pytest

from tests.driving import Installation, make_repository
from tests.multiplying import MARKED, Multiplier


@pytest.fixture(scope="session")
def marked(tmp_path_factory, cache):
    """A real run that can be multiplied. Tests change only copies of its author."""
    folder = tmp_path_factory.mktemp("marked")
    source = make_repository(folder / "project", MARKED)
    return Installation(folder / "author", cache, {}).publish(source, folder / "run.zip")


@pytest.fixture(scope="session")
def multiplier(marked):
    return Multiplier(marked.author.ledger, marked.run)


@pytest.fixture(scope="session")
def bundles(marked, multiplier, tmp_path_factory):
    """By id, a stranger's."""
    folder = tmp_path_factory.mktemp("bundles")
    return multiplier.bundles(
        Installation(folder / "maker", marked.author.cache, {}).ledger, range(20), folder
    )
