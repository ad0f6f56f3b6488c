"""Time the host's part of CUDA fits beside that of an earlier commit, in turns. It needs no GPU."""

import argparse
import os
import pickle
import subprocess
import sys
from functools import partial
from operator import truediv
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

CHECKOUT = Path(__file__).parents[1]
FIRST_RELEASE = "9b0f241"
ROUNDS, FITS = 5, 20


def best_milliseconds(case, tape_path):
    """Replay a case with the histree that this process imports, and record it first if need be."""
    from asv_benchmarks.benchmarks.cuda_host import model_for, tape_for
    from asv_benchmarks.benchmarks.replay import replay

    if not tape_path.exists():
        tape_path.write_bytes(pickle.dumps(tape_for(case)))
    tape = pickle.loads(tape_path.read_bytes())
    model = model_for(case)
    return 1000 * min(
        repeat(lambda: replay(model, tape), "import gc; gc.enable()", repeat=FITS, number=1)
    )


def time_in_process(root, case, tape_path):
    paths = os.pathsep.join(map(str, [root / "src", root / "kernels", CHECKOUT]))
    command = [sys.executable, "-m", __spec__.name, "--replay", case, tape_path]
    return float(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": paths}))


def race(commit, cases, tapes, earlier):
    from asv_benchmarks.benchmarks.cuda_host import CASES, FOREST_TREES

    archive = subprocess.check_output(["git", "archive", commit, "src", "kernels"], cwd=CHECKOUT)
    subprocess.run(["tar", "x"], input=archive, cwd=earlier, check=True)
    print(f"| Host ms for each tree | {commit} | Now | Ratio | Worst round |\n|{' --- |' * 5}")
    for case in cases or CASES:
        ours = partial(time_in_process, CHECKOUT, case, tapes / f"now {case}")
        theirs = partial(time_in_process, earlier, case, tapes / f"{commit} {case}")
        if case == "forest":  # the first release's would take over an hour to record
            now = median(ours() for _ in range(ROUNDS)) / FOREST_TREES
            print(f"| {case} | | {now:.1f} | | |", flush=True)
            continue
        then, now = zip(*((theirs(), ours()) for _ in range(ROUNDS)), strict=True)
        ratios = list(map(truediv, now, then))
        times = f"{median(then):.1f} | {median(now):.1f}"
        print(f"| {case} | {times} | {median(ratios):.3f} | {max(ratios):.3f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="all, by default")
    parser.add_argument("--commit", default=FIRST_RELEASE)
    parser.add_argument("--tapes", type=Path, help="a folder that keeps the recordings")
    parser.add_argument("--replay", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.replay:
        case, tape_path = options.replay
        print(best_milliseconds(case, Path(tape_path)))
        return
    with TemporaryDirectory() as folder:
        race(options.commit, options.cases, options.tapes or Path(folder), Path(folder))


if __name__ == "__main__":
    main()
