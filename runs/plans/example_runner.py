"""Run a document's own example code, statement by statement, as its reader would."""

# This text is copied into a recipe with the statements below it, and runs in the sandbox on any Python 3.

import ast
import sys
import types


def run(*statements: "tuple[int, str, str]") -> None:
    """A statement is `typed` at a prompt, typed and `raises`, part of a `script`, or a script that is `shown`."""
    main = types.ModuleType("__main__")
    runner, sys.modules["__main__"] = sys.modules["__main__"], main
    for line, manner, code in statements:
        print(f"\n>>> [line {line}]", flush=True)
        name = f"<example at line {line}>"
        body = ast.parse(code, name).body
        shown = body if manner in ("typed", "raises") else []
        if manner == "shown" and body and isinstance(body[-1], ast.Expr):
            body, shown = body[:-1], body[-1:]
        if shown is not body:
            script = ast.parse("")
            script.body = body
            exec(compile(script, name, "exec"), vars(main))
        try:
            if shown:
                exec(compile(ast.Interactive(shown), name, "single"), vars(main))
        except Exception as error:
            if manner != "raises":
                raise
            print(type(error).__name__)
    sys.modules["__main__"] = runner
