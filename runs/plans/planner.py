"""Choose what to run for a claim, from where the claim stands and what it names."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from functools import cache, cached_property

from reperform.runs.markup.outline import Outline
from reperform.runs.markup.session import Step
from reperform.runs.plans.commands import Command, commands_in
from reperform.runs.plans.examples import Example, example_plan, examples_in
from reperform.runs.plans.plan import Cue, Plan
from reperform.runs.readings.labels import covered, naming_words
from reperform.runs.sources.tree import Tree

_PREPARES = re.compile(
    r"prep|download|fetch|gen(?:erate)?[_.]|make_|build_|split|convert|clean|data", re.IGNORECASE
)
_TRAINS = re.compile(r"train|fit", re.IGNORECASE)
_EVALUATES = re.compile(r"eval|reproduc|bench|score|test|result|compare|metric", re.IGNORECASE)
_MERELY_SHOWS = re.compile(r"plot|visuali[sz]|demo|app\b|serve|predict|infer|gui", re.IGNORECASE)
_NO_EVALUATION = re.compile(r"(?:^|/)(?:setup|conftest|__init__|utils?|config|test_\w+|noxfile)\.py$")


class Planner:
    """`folder` is where the document stands in the tree."""

    def __init__(self, outline: Outline, session: Sequence[Step], tree: Tree | None, folder: str) -> None:
        self._outline, self._tree, self._folder = outline, tree, folder
        self._commands = commands_in(outline, session, tree, folder) if tree else []
        self._examples = examples_in(session)
        self._example_plan = cache(lambda example: example_plan(example, self._examples, folder))

    def plan(self, cue: Cue) -> Plan | None:
        if cue.step is not None:
            for example in self._examples:
                if any(statement.line == cue.step for statement in example.statements):
                    return self._example_plan(example)
            own = [command for command in self._commands if command.line == cue.step]
            # Output that is pasted for a command is never looked for in another's.
            return self._with_preparation(own[-1], cue) if own else None
        given = [command for command in self._commands if not command.is_named_only]
        named = [command for command in self._commands if not _NO_EVALUATION.search(command.program)]
        printing = [example for example in self._examples if example.prints]
        if given:
            return self._with_preparation(max(given, key=lambda command: self._fitness(command, cue)), cue)
        if named:
            return self._with_preparation(max(named, key=lambda command: self._fitness(command, cue)), cue)
        if printing:
            return self._example_plan(max(printing, key=lambda example: self._closeness(example, cue)))
        return self._lone_script

    def _fitness(self, command: Command, cue: Cue) -> tuple[int, ...]:
        name = posixpath.basename(command.program)
        exists = self._tree is not None and command.program in self._tree.files
        is_side_step = bool(_PREPARES.search(name) or _MERELY_SHOWS.search(name)) and not _EVALUATES.search(
            name
        )
        return (
            command.line == cue.line,
            exists or not command.program.endswith(".py"),
            len(covered(cue.names, naming_words(command.text))),
            not is_side_step,
            self._closeness(command, cue)[0],
            bool(_EVALUATES.search(name)),
            # Within one block, later lines are variations on the first.
            -abs(command.block - cue.line),
            -command.line,
        )

    def _closeness(self, other: Command | Example, cue: Cue) -> tuple[int, int]:
        ours, theirs = self._outline.headings_above(cue.line), self._outline.headings_above(other.line)
        return sum(a == b for a, b in zip(ours, theirs, strict=False)), -abs(other.line - cue.line)

    def _with_preparation(self, last: Command, cue: Cue) -> Plan:
        """Earlier commands that prepare data or train come first. Other runs of one program are alternatives."""
        section = self._outline.headings_above(last.line)
        earlier = [
            command
            for command in self._commands[: self._commands.index(last)]
            if not command.is_named_only
            and command.directory == last.directory
            and command.program != last.program
            and (
                command.block == last.block or self._outline.headings_above(command.line)[:-1] == section[:-1]
            )
        ]
        steps: dict[str, Command] = {}
        for command in earlier:
            name = posixpath.basename(command.program)
            trains = _TRAINS.search(name) and not _TRAINS.search(posixpath.basename(last.program))
            if (_PREPARES.search(name) and not _EVALUATES.search(name)) or trains:
                rival = steps.setdefault(command.program, command)
                steps[command.program] = max(
                    rival, command, key=lambda c: len(covered(cue.names, naming_words(c.text)))
                )
        verb = "names" if last.is_named_only else "gives"
        text = " && ".join(command.text for command in (*steps.values(), last))
        return Plan(text, last.directory, reason=f"the document {verb} it at line {last.line}")

    @cached_property
    def _lone_script(self) -> Plan | None:
        files = self._tree.files if self._tree else ()
        scripts = [
            posixpath.basename(path)
            for path in files
            if path.endswith(".py")
            and posixpath.dirname(path) == self._folder
            and not _NO_EVALUATION.search(path)
        ]
        if len(scripts) != 1:
            return None
        return Plan(
            f"python {shlex.quote('./' * scripts[0].startswith('-') + scripts[0])}",
            self._folder,
            reason="it is the only script",
        )
