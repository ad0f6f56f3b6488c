"""Write the results as Markdown, and as a chart."""

import platform
import re
from importlib.metadata import packages_distributions, version
from pathlib import Path

from asv_benchmarks.race.heats import Heat
from asv_benchmarks.race.runners import THREADS, Runner
from asv_benchmarks.race.timing import Result

HEADER = """\
| Workload | Model | Depth | histree (s) | Peer | Peer (s) | Ratio | histree score | Peer score |
| --- | --- | ---: | ---: | --- | ---: | ---: | ---: | ---: |"""


def rows_of(heat: Heat, ours: Result, peer: Result) -> list[tuple[Heat, Result, Result]]:
    """Return the row of a heat's fit and, for a forest, that of its prediction."""
    rows = [(heat, ours, peer)]
    if heat.model == "forest":
        ours, peer = (result._replace(seconds=result.predicting) for result in (ours, peer))
        rows.append((heat._replace(model="its prediction"), ours, peer))
    return rows


def table_row(heat: Heat, ours: Result, peer: Result) -> str:
    """Return a heat's row. A ratio above 1 means that histree is faster."""
    cells = [
        heat.workload,
        heat.model,
        str(heat.depth or "full"),
        f"{ours.seconds:.3f}",
        peer.name,
        f"{peer.seconds:.3f}",
        f"{peer.seconds / ours.seconds:.2f}x",
        f"{ours.score:.4f}",
        f"{peer.score:.4f}",
    ]
    return f"| {' | '.join(cells)} |"


def draw_chart(rows: list[tuple[Heat, Result, Result]], path: str) -> None:
    """Save a bar of each heat's ratio."""
    from matplotlib.figure import Figure

    names = [
        f"{heat.workload}, depth {heat.depth or 'unlimited'}: {heat.model}" for heat, _, _ in rows
    ]
    ratios = [peer.seconds / ours.seconds for _, ours, peer in rows]
    labels = [f"{ratio:.1f}x {peer.name}" for ratio, (*_, peer) in zip(ratios, rows, strict=True)]
    figure = Figure((7, 0.8 + 0.3 * len(rows)), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(names, ratios), labels, padding=4)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlim=(0, 1.3 * max(ratios)), xlabel="Times as fast as the fastest peer")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path)


def conditions(runners: list[Runner]) -> str:
    """Return a line that names the CPU, the threads and the versions."""
    # A module may come from one of several packages, such as xgboost and xgboost-cpu.
    providers = packages_distributions()
    packages = [providers.get(runner.module, [runner.package])[0] for runner in runners]
    packages = list(dict.fromkeys(packages))
    versions = ", ".join(f"{name} {version(name)}" for name in [*packages, "numba", "numpy"])
    return f"{_cpu_model()}, {THREADS} threads. Python {platform.python_version()}, {versions}."


def _cpu_model() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    found = cpuinfo.exists() and re.search(r"model name\s*: (.+)", cpuinfo.read_text())
    return found[1] if found else platform.processor() or platform.machine()
