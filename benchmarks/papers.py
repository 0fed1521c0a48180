"""How the time of `reperform claims` grows with a paper's length. Run `make bench`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.typesetting import FILLER, Paper

_LENGTHS = (1, 20, 50, 100, 200)


def paper_of(pages: int) -> bytes:
    paper = Paper()
    for number in range(pages):
        result = f"On set {number} it reaches an accuracy of {50 + number / 10:.1f}%. "
        paper.columns(FILLER * 10 + result + FILLER * 10, FILLER * 21)
        paper.text(f"Table {number + 1}: Results.")
        rows = [
            (name, f"{60 + n}.{number}", f"{70 + n}.{number}")
            for n, name in enumerate(("SVM", "MLP", "Ours"))
        ]
        paper.table(("Model", "Accuracy", "F1"), *rows)
        if number + 1 < pages:
            paper.new_page()
    return bytes(paper.content())


def seconds_for(path: Path) -> float:
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "reperform", "claims", path, "--json"], check=True, capture_output=True
    )
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path, times = Path(folder, "paper.pdf"), {}
        for pages in _LENGTHS:
            path.write_bytes(paper_of(pages))
            times[pages] = min(seconds_for(path) for _ in range(3))
    print("pages  seconds  each further page, against that of 20 pages")
    for pages in _LENGTHS[1:]:
        each, usual = ((times[count] - times[1]) / (count - 1) for count in (pages, 20))
        print(f"{pages:5}  {times[pages]:7.2f}  {each / usual:.2f}×")


if __name__ == "__main__":
    main()
