import pytest

from tests.standins.publishers import serving_publishers


@pytest.fixture
def publishers():
    with serving_publishers() as stand_in:
        yield stand_in


@pytest.fixture
def online(installation, publishers, tmp_path):
    """An installation for which the publishers are the stand-in, and GitHub is the folder `github`."""
    hosts = "".join(f"insteadOf = {host}\n" for host in ("https://github.com/", "git@github.com:"))
    (tmp_path / "gitconfig").write_text(f'[url "{(tmp_path / "github").as_uri()}/"]\n{hosts}')
    return lambda name="author": installation(
        name, GIT_CONFIG_GLOBAL=tmp_path / "gitconfig", **publishers.variables
    )
