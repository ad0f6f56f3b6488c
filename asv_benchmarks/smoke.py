"""Run every benchmark once, small, in this environment; exit non-zero if any fails.

    python -m asv_benchmarks.smoke [ARGUMENTS FOR asv run]

It checks that the suite works. Its figures mean little, and are not saved.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory


def main(arguments: list[str]) -> int:
    describe_machine = ["machine", "--yes"]
    run = ["run", "--quick", "--python=same", "--dry-run", "--show-stderr", *arguments]
    with TemporaryDirectory() as home:  # asv insists on writing ~/.asv-machine.json
        environment = os.environ | {"HOME": home, "HISTREE_BENCH_SIZE": "small"}

        def asv(command: list[str], **options) -> int:
            line = [sys.executable, "-m", "asv", *command]
            return subprocess.call(line, cwd=Path(__file__).parent, env=environment, **options)

        return asv(describe_machine, stdout=subprocess.DEVNULL) or asv(run)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
