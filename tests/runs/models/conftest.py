import pytest

from tests.standins.models import KEY


@pytest.fixture
def user(installation, provider):
    keys = dict.fromkeys(("GEMINI_API_KEY", "REPERFORM_OPENAI_KEY", "REPERFORM_VERTEX_TOKEN"), KEY)
    return installation("user", **keys).configure(provider.settings())
