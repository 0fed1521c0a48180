"""Fuzz parsers with atheris: `python -m tests.fuzzing.run TARGET... --seconds N`.

A target is MODULE.FUNCTION in this folder, or a MODULE for each of its targets in turn. An input is a finding if
it raises anything but one of our errors, or takes more CPU than a linear allowance. It is then written to
`--findings`, and `--replay FILE` runs it again.
"""

import argparse
import hashlib
import os
import sys
import tempfile
import time
from pathlib import Path

import atheris

from tests.fuzzing import samples
from tests.fuzzing.targets import modules, targets

# Instrumented code is some ten times slower, and a kilobyte can inflate to a megabyte.
SECONDS, SECONDS_A_BYTE = 1, 50e-6
LONGEST = 2**16


def attempt(target, asked, content):
    started = time.process_time()
    try:
        target(content)
        taken = time.process_time() - started
        if not asked.runs and taken > SECONDS + SECONDS_A_BYTE * len(content):
            raise TimeoutError(f"{len(content):,} bytes took {taken:.1f} s")
    except Exception:
        (asked.findings / f"{target.name}-{hashlib.sha256(content).hexdigest()[:12]}").write_bytes(content)
        raise


def survives(target, asked):
    """libFuzzer ends its process, so each target has one of its own."""
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(target.seeds()):
            Path(corpus, str(number)).write_bytes(seed)
            # Schemas and patterns are built on first use, which is no input's fault.
            target(seed)
        print(f"fuzzing {target.name}", file=sys.stderr, flush=True)
        flags = {
            **({"runs": asked.runs} if asked.runs else {"max_total_time": asked.seconds, "timeout": 60}),
            "seed": asked.seed,
            "max_len": LONGEST,
            "artifact_prefix": asked.findings / f"{target.name}-",
        }
        if not (child := os.fork()):
            try:
                options = [f"-{name}={value}" for name, value in flags.items()]
                atheris.Setup(
                    [sys.argv[0], *options, corpus], lambda content: attempt(target, asked, content)
                )
                atheris.Fuzz()
            finally:
                os._exit(1)
        return os.waitpid(child, 0)[1] == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="+", metavar="TARGET", help=f"in {', '.join(modules())}")
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("--runs", type=int, help="try this many inputs instead, and time none")
    parser.add_argument("--seed", type=int, default=0, help="0 picks one")
    parser.add_argument("--bundle", type=Path, action="append", help="start from this one; repeatable")
    parser.add_argument("--findings", type=Path, default=Path(tempfile.gettempdir()), metavar="DIR")
    parser.add_argument("--replay", type=Path, metavar="FILE")
    asked = parser.parse_args()
    samples.use(asked.bundle or ())
    with atheris.instrument_imports(include=["reperform", "tarfile"]):
        found = {name: targets(name) for name in asked.targets}
    if unknown := [name for name, each in found.items() if not each]:
        parser.error(f"there is no target {unknown[0]}")
    chosen = [target for each in found.values() for target in each]
    if asked.replay:
        for target in chosen:
            attempt(target, asked, asked.replay.read_bytes())
        return
    failed = [target.name for target in chosen if not survives(target, asked)]
    sys.exit(f"findings in {', '.join(failed)}: see {asked.findings}" if failed else 0)


if __name__ == "__main__":
    main()
