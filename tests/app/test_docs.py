"""The manual says what the program does."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from reperform.jobs.workplace import Workplace
from reperform.ledger.home import Settings
from reperform.ledger.index.query import VIEWS, query
from reperform.runs.choices import Choices
from reperform.runs.repairs import rules as repairs
from reperform.service.app import create_app
from reperform.service.state import Service
from reperform.standards.config import parse_config
from reperform.standards.standard import Terms
from reperform.standards.verdicts import Cause
from reperform.verify.standing import Discount
from reperform.verify.trust import TrustFile
from tests.driving import commit, git
from tests.reference import reference

ROOT = Path(__file__).parents[2]


def page(name):
    return (ROOT / name).read_text()


def block(name, language):
    return re.search(rf"```{language}\n(.*?)```", page(name), re.DOTALL)[1]


def play(user, session, folder):
    printed, run = "", ""
    for line in session.splitlines():
        if line.startswith("$ reperform"):
            result = user.text(*shlex.split(line.replace("RUN", run))[2:], cwd=folder)
            assert result.exit_code == 0, line
            printed = result.stdout
            run = run or "".join(re.findall(r"^  run +(\w+)", printed, re.MULTILINE))
        else:
            assert line in printed


def test_the_command_reference_is_current():
    assert page("docs/cli.md") == reference()


def test_the_readmes_commands_work_and_print_what_it_shows(author, tmp_path):
    clone = tmp_path / "reperform"
    shutil.copytree(ROOT / "examples", clone / "examples")
    git(clone, "init", "-q")
    commit(clone, {})
    play(author, block("README.md", "console"), clone)


def test_the_worked_question_needs_no_model(author, web, tmp_path):
    (tmp_path / "health.json").write_text(re.search(r"echo '(.*)'", block("docs/questions.md", "sh"))[1])
    play(author, block("docs/questions.md", "console").replace("http://127.0.0.1:8765", web), tmp_path)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("running", Choices),
        ("environments", Choices),
        ("verdicts", Terms),
        ("questions", Terms),
        ("identities", TrustFile),
        ("ledger", Settings),
        ("service", Settings),
    ],
)
def test_each_example_file_is_valid(name, shape):
    parsed = parse_config(shape, block(f"docs/{name}.md", "toml").encode(), name)
    assert shape is not Settings or parsed.model_dump() == Settings().model_dump()


def test_the_model_settings_are_shown_with_their_defaults():
    shown = parse_config(Settings, block("docs/models.md", "toml").encode(), "models")
    assert shown.model_dump() == Settings().model_dump()


def test_every_cause_and_check_is_documented(published):
    assert all(f"`{cause}` | {cause.meaning} |" in page("docs/verdicts.md") for cause in Cause)
    assert all(f"`{reason}` | {reason.meaning} |" in page("docs/trust.md") for reason in Discount)
    rules = [rule.__name__ for rule in (*repairs.BEFOREHAND, *repairs.UNINSTALLABLE, *repairs.FAILED)]
    assert re.findall(r"^\| `(\w+)`", page("docs/repairs.md"), re.MULTILINE) == rules
    documented = re.findall(r"^\| `(\w+)`", page("docs/format.md").partition("## Checks")[2], re.MULTILINE)
    assert documented == [
        check["name"] for check in published.author("verify", published.bundle).report["checks"]
    ]


def test_the_views_have_exactly_the_documented_columns(published):
    ledger, sections = published.author.ledger, page("docs/sql.md").split("\n## ")[1:]
    assert [section.split("`")[1] for section in sections] == list(VIEWS)
    for section in sections:
        first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
        columns = query(ledger, f"FROM {section.split('`')[1]}").columns
        assert sorted(re.findall(r"`(\w+)`", first_cells)) == sorted(columns)
    assert len(query(ledger, block("docs/sql.md", "sql")).rows) == 1


def test_every_route_is_documented(author):
    paths = create_app(Service(Workplace.at(author.home))).openapi()["paths"]
    manual = "".join(path.read_text() for path in ROOT.glob("docs/*.md"))
    routes = [f"`{method.upper()} {path}`" for path, methods in paths.items() for method in methods]
    assert [route for route in routes if route not in manual] == []


def test_links_lead_somewhere():
    for path in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", path.read_text()):
            headings = re.findall(
                r"^#+ (.*)", (path.parent / target).read_text(errors="replace"), re.MULTILINE
            )
            assert not anchor or anchor in [
                re.sub(r"[`,]", "", h.lower()).replace(" ", "-") for h in headings
            ]


def test_bad_usage_is_an_error_with_a_remedy(reader):
    for arguments in (["nonsense"], ["run"], ["list", "--limit", "x"], ["show", "zz"], ["show", "abcd"]):
        result = reader(*arguments)
        assert (result.exit_code, bool(result.json["error"]), bool(result.json["remedy"])) == (2, True, True)
