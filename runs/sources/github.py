"""Read a GitHub address as a repository, a revision and a place in it."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from urllib.parse import unquote

from reperform.runs.sources.addresses import ARCHIVE_NAME
from reperform.standards.errors import InputError

_ADDRESS = re.compile(
    r"(?:(?P<ssh>git@github\.com:/?|ssh://git@github\.com/)"
    r"|(?:git\+)?(?:(?:https?|git)://)?(?P<login>[^/@\s]+@)?(?:www\.)?"
    r"(?:github\.com|(?P<raw>raw\.github(?:usercontent)?\.com))/)"
    r"(?P<owner>[\w-]+)/(?P<name>[\w.-]+?)(?:\.git)?(?:/+(?P<rest>.*))?",
    re.IGNORECASE | re.ASCII,
)
_NOT_OWNERS = ("orgs", "users", "topics", "sponsors", "features", "marketplace", "user-attachments", "apps")
_TABS = ("", "issues", "pulls", "actions", "releases", "tags", "branches", "commits", "tree")


@dataclass(frozen=True)
class GitHub:
    """`place` is a revision and then a path. A branch may have slashes, so only the repository can part them."""

    repository: str
    remote: str
    revision: str | None = None
    place: str = ""

    def revision_and_path(self, names: Callable[[], Collection[str]]) -> tuple[str | None, str]:
        first, _, rest = self.place.partition("/")
        if not rest or re.fullmatch(r"HEAD|[0-9a-f]{40}", first):
            return first or self.revision, rest
        fitting = (name for name in names() if f"{self.place}/".startswith(f"{name}/"))
        revision = max(fitting, key=len, default=first)
        return revision, self.place[len(revision) + 1 :]


def parse_github(source: str) -> GitHub | None:
    """None for what is a page or a download there, such as an issue or a release's file."""
    match = _ADDRESS.fullmatch(re.split(r"[?#]", source.strip())[0].rstrip("/"))
    if match is None or match["owner"].lower() in _NOT_OWNERS:
        return None
    name, rest = f"{match['owner']}/{match['name']}", unquote(match["rest"] or "")
    repository = f"https://github.com/{name}"
    remote = (
        f"git@github.com:{name}.git" if match["ssh"] else f"https://{match['login'] or ''}github.com/{name}"
    )
    inside = re.fullmatch(
        r"(?:tree|blob|raw|blame|commits)/(?:refs/(?:heads|tags)/)?(.+)",
        f"raw/{rest}" if match["raw"] else rest,
    )
    if inside:
        return None if ARCHIVE_NAME.fullmatch(rest) else GitHub(repository, remote, place=inside[1])
    if named := re.fullmatch(r"(?:pull/\d+/commits|commit)/([0-9a-fA-F]{4,64})|releases/tag/(.+)", rest):
        return GitHub(repository, remote, named[2] or named[1].lower())
    if pull := re.fullmatch(r"pull/(\d+)(?:/(?:files|commits|checks|changes))?", rest):
        return GitHub(repository, remote, f"refs/pull/{pull[1]}/head")
    if rest == "releases/latest":
        raise InputError("git cannot tell which release is the latest", f"give {repository}/releases/tag/TAG")
    return GitHub(repository, remote) if rest in _TABS else None
