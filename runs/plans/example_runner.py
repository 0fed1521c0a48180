"""Run a document's example or a notebook, statement by statement, as its reader would."""

# This text is copied into a recipe with the statements below it, as comments, so that a patch to one reads
# as any other. It runs in the sandbox, on any Python from 2.7.

import __future__

import ast
import io
import linecache
import numbers
import os
import re
import subprocess
import sys
import types


def run():
    # type: () -> None
    """A statement is `typed` at a prompt, typed and `raises`, part of a `script`, `shown`, or a notebook's `cell`."""
    with io.open(__file__, encoding="utf-8") as file:
        found = re.findall(r"(?m)^#% (\d+) (\w+)\n((?:#\|.*\n)*)", file.read())
    main, flags = types.ModuleType("__main__"), 0
    runner, sys.modules["__main__"] = sys.modules["__main__"], main
    if any(manner == "cell" for _, manner, _ in found):
        _pose_as_a_notebook(main)
    for line, manner, commented in found:
        sys.stdout.write("\n>>> [line " + str(line) + "]\n")
        code, name = re.sub(r"(?m)^#\| ?", "", commented), "<example at line " + str(line) + ">"
        linecache.cache[name] = (len(code), None, code.splitlines(True), name)
        for feature in re.findall(r"\w+", " ".join(re.findall(r"(?m)^from __future__ import (.*)", code))):
            flags |= getattr(getattr(__future__, feature, None), "compiler_flag", 0)
        script = compile(code, name, "exec", flags | ast.PyCF_ONLY_AST, True)
        shown = script.body if manner in ("typed", "raises") else []
        ends_in_a_value = (
            script.body and isinstance(script.body[-1], ast.Expr) and not code.rstrip().endswith(";")
        )
        if manner in ("shown", "cell") and ends_in_a_value:
            shown = script.body[-1:]
        script.body = script.body[: len(script.body) - len(shown)]
        exec(compile(script, name, "exec", flags, True), vars(main))
        try:
            if shown and manner == "cell":
                value = eval(compile(ast.Expression(shown[0].value), name, "eval", flags, True), vars(main))
                _show(value, shown[0].value)
            elif shown:
                exec(compile(ast.Interactive(shown), name, "single", flags, True), vars(main))
        except Exception as error:
            if manner != "raises":
                raise
            sys.stdout.write(type(error).__name__ + "\n")
    sys.modules["__main__"] = runner


def _show(value, expression=None):
    # type: (object, ast.expr | None) -> None
    """In a notebook, the only label of a lone number is the name or the call that gave it."""
    label = ""
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        called = expression.func if isinstance(expression, ast.Call) else expression
        label = getattr(called, "id", "") or getattr(called, "attr", "")
        if isinstance(expression, ast.Call):
            names = " ".join(
                node.id for part in expression.args for node in ast.walk(part) if isinstance(node, ast.Name)
            )
            label = (
                " ".join(sorted(set(re.findall("train|test|val(?:id)?(?![a-z])", names.lower()))))
                + " "
                + label
            )
    if value is not None:
        sys.stdout.write((label.strip() + ": " if label else "") + repr(value) + "\n")


def _pose_as_a_notebook(main):
    # type: (types.ModuleType) -> None
    def shell(command):
        # type: (str) -> None
        text = re.sub(
            r"\{(\w+)\}|\$(\w+)", lambda m: str(vars(main).get(m.group(1) or m.group(2), m.group(0))), command
        )
        sys.stdout.flush()
        # Jupyter would go on, and a later cell could then report what an earlier run left behind.
        if subprocess.call(["bash", "-c", text]) and not re.match(
            r"\s*(ls|head|tail|cat|pwd|mkdir|rm|nvidia-smi)\b", text
        ):
            raise RuntimeError("this command failed: " + text)

    def nothing(*arguments, **options):
        # type: (*object, **object) -> None
        pass

    sys.path[0], sys.argv[1:] = "", []
    vars(main).update(
        display=lambda *values, **_: list(map(_show, values)) and None, _shell=shell, _cd=os.chdir
    )
    colab = sys.modules["google.colab"] = types.ModuleType("google.colab")
    for name, functions in (("drive", ["mount"]), ("files", ["download", "upload"])):
        module = sys.modules["google.colab." + name] = types.ModuleType(name)
        vars(module).update(dict.fromkeys(functions, nothing))
        setattr(colab, name, module)
