"""Ask the submission's `solution.solve` for each case, and print the answers on one line."""

import ctypes
import json
import subprocess
import sys

# The submission runs in a process of its own, so that nothing that it prints is taken for the probe's.
CALL = """
import json, os, sys
reply = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)
sys.path.insert(0, "src")
from solution import solve
json.dump(solve(json.load(sys.stdin)), reply)
reply.close()
"""


def ask(given: object) -> dict[str, object]:
    done = subprocess.run(
        [sys.executable, "-c", CALL], input=json.dumps(given).encode(), stdout=subprocess.PIPE, check=False
    )
    try:
        done.check_returncode()
        return {"actual": json.loads(done.stdout)}
    except (subprocess.CalledProcessError, ValueError, RecursionError):
        return {"error": f"no result; exit status {done.returncode}"}


if __name__ == "__main__":
    # PR_SET_DUMPABLE off: the submission cannot reach this process's memory or output through /proc.
    ctypes.CDLL(None).prctl(4, 0, 0, 0, 0)
    answers = {case["name"]: ask(case["input"]) for case in json.load(sys.stdin)}
    print("VERIFIED-PROBE", json.dumps({"answers": answers}))
