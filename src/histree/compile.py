"""Compile every CPU kernel now, so that no fit has to: ``python -m histree.compile``."""

import argparse
import os
import shutil
from collections.abc import Mapping, Sequence

from tqdm import tqdm

from histree.threads.workers import count_threads
from histree_kernels.cpu.jit import bundle
from histree_kernels.cpu.jit.chosen import compiler
from histree_kernels.cpu.jit.mode import IS_TUNED
from histree_kernels.cpu.precompile import compile_all
from histree_kernels.cpu.variants import Variant, all_variants
from histree_kernels.notice import QUIET_VARIABLE


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m histree.compile", description=__doc__)
    parser.add_argument("--jobs", type=int, help="the number of processes; by default, all cores")
    parser.add_argument(
        "--bundle",
        nargs="*",
        choices=bundle.PROCESSORS,
        help="compile into the package and not the cache, for these generic processors or for all. "
        "That suits a wheel, or an image that runs on other machines than it is built on",
    )
    return parser


def _run(
    title: str, variants: Sequence[Variant], n_jobs: int, environment: Mapping[str, str]
) -> None:
    is_quiet = os.environ.get(QUIET_VARIABLE) == "1"
    with tqdm(total=len(variants), desc=title, unit="kernel", disable=is_quiet) as bar:
        for n_begun in compile_all(variants, n_jobs, environment):
            bar.update(n_begun - bar.n)


def _main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if options.jobs is not None and options.jobs < 1:
        parser.error("--jobs must be at least 1")
    n_jobs = count_threads(options.jobs)
    if options.bundle is not None:
        if not IS_TUNED:
            parser.error("--bundle needs a version of Numba that histree was tested with")
        shutil.rmtree(bundle.BUNDLE, ignore_errors=True)
        bundle.BUNDLE.mkdir()
        for processor in options.bundle or bundle.PROCESSORS:
            _run(
                processor, all_variants(), n_jobs, bundle.environment_for(processor, bundle.BUNDLE)
            )
        return
    if IS_TUNED and not compiler.can_share():
        parser.error("no cache folder is writable; set NUMBA_CACHE_DIR to one")
    missing = [variant for variant in all_variants() if variant.needs_compiling()]
    if missing:
        _run("Compiling", missing, n_jobs, {})
    print(f"All {len(all_variants())} kernels are compiled.")


if __name__ == "__main__":
    _main()
