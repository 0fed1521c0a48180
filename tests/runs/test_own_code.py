import pytest

from reperform.runs.sources.own_code import own_code
from tests.driving import PARITY, write_files

OURS, THEIRS = "https://github.com/lab/ours", "https://github.com/other/theirs"
PAPER = "It reaches an accuracy of 87.5%. Run python main.py. Our code is available at {}.\n"


def choice(text):
    return own_code(text.format(ours=OURS, theirs=THEIRS), ["github.com"], is_local=False)


@pytest.mark.parametrize(
    "text",
    [
        "We beat it ({theirs}). Our code is available\nat {ours}.",
        "Code and models are publicly available at {ours}.git.",
        "The code is at <{ours}>",
        "We release the training code and weights: {ours}",
        "Code to reproduce the results of this paper can be found at {ours}/blob/main/run.py",
        "# Title\n\n[Paper](https://x.invalid/a) [Code]({ours}) [Data]({theirs})",
        "- **Paper:** none\n- **Repository:** [lab/ours]({ours})",
        "- **Repository:** [{ours}]({ours})",
        "Ada Lovelace\nCode: github.com/lab/ours",
        "The authors declare no interests.\nCode is available at {ours}.",
        "1Code is available at {ours}",
        "We use Theirs ({theirs}), and our implementation is at {ours}.",
        "The authors made their code available at {theirs}. Our code is at {ours}.",
        "Our code is at {ours}. Code is available at {theirs}. Our code is on {ours}.",
        "Our code is at {ours}. Our code is archived at https://doi.org/10.5281/zenodo.12.",
        "## References\n\n[1] Code: {theirs}\n\n## A Details\n\nOur code is at {ours}",
    ],
)
def test_a_documents_own_code_is_found(text):
    assert choice(text).address == OURS


@pytest.mark.parametrize(
    "text",
    [
        "See {theirs}.",
        "Open an issue in the [tutorial\nrepo]({theirs}).",
        "Our code is based on {theirs}.",
        "Our code builds heavily upon {theirs}.",
        "Our implementation uses {theirs}.",
        "Our implementation is faster than {theirs}.",
        "Our code is written in Theirs ({theirs}).",
        "Our code needs [Theirs]({theirs}).",
        "Our code calls the solver available at {theirs}.",
        "Our implementation of the baseline is at {theirs}.",
        "We use the code available at {theirs}.",
        "The code of Theirs is available at {theirs}.",
        "Smith et al. propose Theirs. Code is available at {theirs}.",
        "The original implementation can be found at {theirs}.",
        "References\n\n[1] A. Smith. Theirs. Code is available at {theirs}",
        "## 2 Related Work\n\nCode: {theirs}",
        "| Theirs | 80.1 | [code]({theirs}) |",
        "Website [source code]({theirs}) borrowed from Theirs.",
        "Our code is at {ours}. Our scripts are at {theirs}.",
        "Our code is at https://github.com.example.invalid/lab/ours.",
        "Our code is at file:///srv/code.",
        "Our code is at file:///srv/code.zip.",
    ],
)
def test_doubt_and_other_peoples_code_give_none(text):
    assert choice(text).address is None


def test_a_paper_on_disk_may_name_a_repository_on_disk(author, repository, tmp_path):
    paper = write_files(tmp_path, {"paper.md": PAPER.format(repository(PARITY).as_uri())}) / "paper.md"
    result = author("run", paper)
    note = "the code is local:project, because the document calls it its own code"
    assert (result.json["verdict"], note in result.stderr) == ("verified", True)
    assert note in author("show", result.json["run"]).json["manifest"]["notes"]
    assert author("run", paper, "--repo", repository(PARITY, "other")).json["repository"] == "local:other"


def test_a_fetched_paper_leads_to_a_code_host_and_never_to_this_machine(online, publishers, repository):
    source, author = repository(PARITY, "github/lab/ours"), online()
    assert author("run", publishers.add("/a.md", PAPER.format(OURS))).json["verdict"] == "verified"
    assert author("run", publishers.add("/b.md", PAPER.format(source.as_uri()))).json["cause"] == "no_code"
    private = publishers.add("/c.md", PAPER.format(f"{publishers.address}/code.zip"))
    assert "private address" in author("run", private).json["error"]
    assert author("claims", private).claim["value"] == "87.5"
    assert "no commit" in author("claims", private, "--commit", "v1").json["error"]
    assert "/code.zip" not in [request.path for request in publishers.requests]


def test_candidates_are_listed_when_none_is_taken(online, publishers):
    result = online()("run", publishers.add("/a.md", f"Accuracy: 87.5%. See {OURS} and {THEIRS}."))
    assert (result.json["cause"], f"it names {OURS}, {THEIRS}" in result.stderr) == ("no_code", True)
