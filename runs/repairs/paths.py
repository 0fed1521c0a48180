"""Repairs for files that are not where the code looks."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from reperform.runs.plans.commands import runner_of
from reperform.runs.plans.reach import is_vendored
from reperform.runs.repairs.failure import Failure, Fix
from reperform.runs.repairs.locating import is_a_write, literals_in, meant_by, missing_path, parts_of
from reperform.sandbox.interface import REPOSITORY

# The sandbox's root is read-only, so the author's own folders are laid out here.
_ELSEWHERE = "/tmp/elsewhere"
_SAVES = re.compile(r"\bsave\w*\(|\bdump\(|\bto_[a-z]+\(|write[._]|[\"'][wa]b?[\"']")


def working_directory(failure: Failure) -> Fix | None:
    """People start a script from its own folder, and their editors start it from the top."""
    path, tree, plan = missing_path(failure), failure.tree, failure.arrangement.plan
    if (
        not (path and tree)
        or path.startswith("/")
        or failure.choices.directory
        or failure.arrangement.prepare
    ):
        return None
    scripts = [
        w
        for w in re.findall(r"""'[^']+'|"[^"]+"|\S+""", plan.command)
        if _inside(plan.directory, w.strip("'\""), failure)
    ]
    started = [
        posixpath.dirname(_inside(plan.directory, word.strip("'\""), failure) or "") for word in scripts
    ]
    for folder in dict.fromkeys([*reversed(started), posixpath.dirname(plan.directory), ""]):
        wanted = posixpath.dirname(path) if is_a_write(failure) else path
        if (
            folder != plan.directory
            and wanted
            and _inside(folder, wanted, failure)
            and " -m " not in plan.command
        ):
            command = plan.command
            for word in set(scripts):
                moved = posixpath.relpath(
                    "/" + (_inside(plan.directory, word.strip("'\""), failure) or ""), f"/{folder}"
                )
                quoted = shlex.quote("./" * word.startswith("./") + moved)
                command = re.sub(rf"(?<!\S){re.escape(word)}(?!\S)", quoted.replace("\\", r"\\"), command)
            changed = replace(failure.arrangement, plan=replace(plan, command=command, directory=folder))
            return Fix(
                f"{path} is not where it was started", f"ran it in {folder or 'the top folder'}", changed
            )
    return None


def misspelt_path(failure: Failure) -> Fix | None:
    """Letter case, backslashes, a drive letter or another folder. Here each of those can be a link."""
    path = missing_path(failure)
    if (
        path is None
        or _way_out(path, failure)
        or is_a_write(failure)
        or not (links := dict(_links(path, failure)))
    ):
        return None
    if path not in links:
        return None
    return Fix(f"there is no {path}", _described(links), failure.preparing(*_linking(links)))


def authors_path(failure: Failure) -> Fix | None:
    path = missing_path(failure)
    start = _way_out(path, failure) if path else None
    if path is None or start is None:
        return None
    links = dict(_links(path, failure))
    if path not in links and not is_a_write(failure):
        return None
    place = _ELSEWHERE + posixpath.normpath(
        posixpath.join(REPOSITORY, failure.arrangement.plan.directory, start)
    )

    def moved(text: str) -> str:
        return re.sub(rf"""(?<![^\s"'=]){re.escape(start)}(?![^/\\\s"'])""", place.replace("\\", r"\\"), text)

    ours = [
        each for each in (path, *literals_in(failure)) if each.startswith(f"{start}/") and "{" not in each
    ]
    links = {
        place + each.removeprefix(start) if each.startswith(start) else each: to for each, to in links.items()
    }
    folders = sorted({posixpath.dirname(place + each.removeprefix(start)) for each in ours})
    if failure.search("non-existent directory|Parent directory"):
        folders.append(place + path.removeprefix(start))
    reason = f"{path} is on the author's own machine"
    patched = failure.patching(moved, reason)
    command = moved(patched.plan.command)
    if patched.edits == failure.arrangement.edits and command == patched.plan.command:
        return None
    prepare = (*patched.prepare, *_linking(links), f"mkdir -p -- {shlex.join(folders)}")
    changed = replace(patched, plan=replace(patched.plan, command=command), prepare=prepare)
    return Fix(
        reason, f"patched {start} to {place}" + (f", and {_described(links)}" if links else ""), changed
    )


def output_folder(failure: Failure) -> Fix | None:
    """git keeps no empty folder."""
    path = missing_path(failure)
    if path is None or _way_out(path, failure) or not is_a_write(failure):
        return None
    folder = path if failure.search("non-existent directory|Parent directory") else posixpath.dirname(path)
    # Each further folder would cost another repair.
    saved = (line for code in failure.code.values() for line in code.splitlines() if _SAVES.search(line))
    others = {
        match for line in saved for match in re.findall(r"""["']((?:\./)?[\w-][\w/-]*)/[^"'/]*["']""", line)
    }
    made = {
        m
        for code in failure.code.values()
        for m in re.findall(r"""\b(?:mkdir|makedirs)\(["'](?:\./)?([\w/-]+?)/?["']""", code)
    }
    folders = [folder, *sorted(each for each in others - {folder} if each.removeprefix("./") not in made)]
    if not folder:
        return None
    return Fix(
        f"the folder {folder} does not exist",
        f"made {', '.join(folders)}",
        failure.preparing(f"mkdir -p -- {shlex.join(folders)}"),
    )


def missing_step(failure: Failure) -> Fix | None:
    """The file is one that another script of the author's writes."""
    path, tree, plan = missing_path(failure), failure.tree, failure.arrangement.plan
    if not (path and tree and parts_of(path)) or is_a_write(failure):
        return None
    name = parts_of(path)[-1]

    def writes(code: str) -> bool:
        holders = re.findall(rf"""(?m)^\s*(\w+)\s*(?:=|<-).*{re.escape(name)}["']""", code)
        mention = re.compile("|".join([re.escape(name), *(rf"\b{holder}\b" for holder in holders)]))
        return any(_SAVES.search(line) and mention.search(line) for line in code.splitlines())

    others = (p for p in tree.files - failure.reach.files.keys() if runner_of(p) and not is_vendored(p))
    makers = [
        script for script in sorted(others)[:2000] if name in (code := tree.text(script)) and writes(code)
    ]
    if len(makers) != 1:
        return None
    step = f"{runner_of(makers[0])} {shlex.quote(posixpath.relpath('/' + makers[0], '/' + plan.directory))}"
    changed = replace(failure.arrangement, plan=replace(plan, command=f"{step} && {plan.command}"))
    return Fix(f"{name} is made by {makers[0]}", "ran that first", changed)


def _inside(folder: str, path: str, failure: Failure) -> str | None:
    joined = posixpath.normpath(posixpath.join(folder, path))
    return joined if failure.tree and joined in failure.tree.listing else None


def _way_out(path: str, failure: Failure) -> str | None:
    """The start of a path that leads where no link can be made, such as /content or ../input."""
    full = posixpath.normpath(posixpath.join(REPOSITORY, failure.arrangement.plan.directory, path))
    start = re.match(r"(?:/|(?:\./)?(?:\.\./)+)[^/]+", path)
    return start[0] if start and not f"{full}/".startswith((f"{REPOSITORY}/", "/tmp/")) else None


def _links(path: str, failure: Failure) -> Iterator[tuple[str, str]]:
    """For this path, and for those that would fail next in the same way and cost another repair."""
    tree, directory = failure.tree, failure.arrangement.plan.directory
    if tree is None:
        return
    found = meant_by(path, tree, directory)
    if found is None and failure.search(r"\b(?:chdir|_cd|setwd)\("):
        yield path, directory
    if found is None:
        return
    yield path, found
    literals, start = set(literals_in(failure)), _way_out(path, failure)
    prefix, folder = path.rstrip("/\\")[: -len(parts_of(path)[-1])], posixpath.dirname(found)
    names = {parts[-1] for literal in literals if (parts := parts_of(literal))}
    for name in sorted(names):
        if (sibling := _inside(folder, name, failure)) and not _inside(directory, prefix + name, failure):
            yield prefix + name, sibling
    for literal in sorted(
        each for each in literals if "{" not in each and not _inside(directory, each, failure)
    ):
        same = (
            meant_by(literal, tree, directory)
            if re.search(r"[\\/]\w[^\\/]*\.\w+$|^[\w -]+\.\w+$", literal)
            else None
        )
        as_written = posixpath.normpath(posixpath.join(directory, literal.replace("\\", "/"))).lower()
        is_foreign = re.match(r"[A-Za-z]:[\\/]", literal) or (start and literal.startswith(f"{start}/"))
        if same and (is_foreign or (same.lower() == as_written and not _way_out(literal, failure))):
            yield literal, same


def _linking(links: dict[str, str]) -> Iterator[str]:
    for path, target in links.items():
        name = path.rstrip("/")
        making = f"mkdir -p -- {shlex.quote(posixpath.dirname(name))} && " * ("/" in name)
        there, here = shlex.quote(posixpath.join(REPOSITORY, target)), shlex.quote(name)
        yield f"[ -e {here} ] || {{ {making}ln -sT -- {there} {here}; }}"


def _described(links: dict[str, str]) -> str:
    return "linked " + ", ".join(f"{path} to {target or 'the top folder'}" for path, target in links.items())
