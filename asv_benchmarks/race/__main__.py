"""Time trees and forests by histree and by the fastest peers, and print the table in Markdown.

Times run from the raw array to the fitted model, binning included. The ratio is the peer's time
over histree's. Scores are the accuracy, or R² for regression, on held-out rows.
"""

import argparse
import sys
from importlib.util import find_spec
from itertools import groupby

from asv_benchmarks.race import fashion, report
from asv_benchmarks.race.heats import LOADERS, Heat, select_heats
from asv_benchmarks.race.runners import HISTREE, Runner
from asv_benchmarks.race.timing import time_runners


def main() -> None:
    heats, chart = _parse_arguments()
    peers = list(dict.fromkeys(peer for heat in heats for peer in heat.rivals))
    if commands := _install_commands(heats, peers):
        sys.exit(f"The race needs more to be installed: {' && '.join(commands)}")

    print(report.HEADER, flush=True)
    rows = []
    for workload, its_heats in groupby(heats, lambda heat: heat.workload):
        data = LOADERS[workload]()
        for heat in its_heats:
            ours, *theirs = time_runners([HISTREE[heat.model], *heat.rivals], data, heat.depth)
            fastest = min(theirs, key=lambda result: result.seconds)
            for row in report.rows_of(heat, ours, fastest):
                print(report.table_row(*row), flush=True)
                rows.append(row)
    print(f"\n{report.conditions([HISTREE['tree'], *peers])}")
    if chart:
        report.draw_chart(rows, chart)


def _parse_arguments() -> tuple[list[Heat], str | None]:
    parser = argparse.ArgumentParser("python -m asv_benchmarks.race", description=__doc__)
    parser.add_argument(
        "selectors",
        nargs="*",
        default=list(LOADERS),
        metavar="WORKLOAD[:DEPTH[:MODEL]]",
        help=f"any of {', '.join(LOADERS)}, as in 'binary:8 flights:16:forest noise'; default: all",
    )
    parser.add_argument("--chart", metavar="PATH", help="also draw the ratios, with Matplotlib")
    arguments = parser.parse_args()
    try:
        heats = [heat for selector in arguments.selectors for heat in select_heats(selector)]
    except ValueError as error:
        parser.error(str(error))
    return heats, arguments.chart


def _install_commands(heats: list[Heat], peers: list[Runner]) -> list[str]:
    commands = []
    if packages := [peer.package for peer in peers if find_spec(peer.module) is None]:
        commands.append(f"pip install {' '.join(packages)}")
    if any(heat.workload == "fashion" for heat in heats) and not fashion.FOLDER.is_dir():
        commands.append("apt-get install dataset-fashion-mnist")
    return commands


if __name__ == "__main__":
    main()
