"""Fit from Parquet on a local cluster; report the bytes that move and the client's peak memory.

The client is a process of its own, whose memory is capped. Linux only.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from benchmarks.workloads import binary
from distributed import Client, LocalCluster
from distributed.comm import tcp

from histree import DecisionTreeClassifier

MB = 1e6
COLUMNS = ["Rows", "Files", "Parquet", "Depth", "Nodes", "Tasks"]
COLUMNS += ["To the workers", "To the client", "Client's peak"]


def count_arrivals():
    """Return the bytes of all messages that this process has received since the last call."""
    if not hasattr(tcp, "n_arrived"):
        decode, tcp.n_arrived = tcp.from_frames, 0

        def counting(frames, **options):
            tcp.n_arrived += sum(memoryview(frame).nbytes for frame in frames)
            return decode(frames, **options)

        tcp.from_frames = counting
    n_bytes, tcp.n_arrived = tcp.n_arrived, 0
    return n_bytes


def write_parquet(folder, n_rows, n_files):
    X, y = binary(n_rows)[:2]
    for i in range(n_files):
        part = slice(i * n_rows // n_files, (i + 1) * n_rows // n_files)
        frame = pd.DataFrame(X[part]).add_prefix("x").assign(y=y[part])
        frame.to_parquet(folder / f"{i:04}.parquet", use_dictionary=False)
    return sum(path.stat().st_size for path in folder.iterdir())


def peak_memory():
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def fit_as_client(address, folder, depth, cap):
    resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
    with Client(address):
        frame = dd.read_parquet(folder)
        count_arrivals()
        model = DecisionTreeClassifier(max_depth=depth).fit(frame.drop(columns="y"), frame["y"])
        return model.tree_.node_count, count_arrivals(), peak_memory()


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def measure(observer, folder, depth, cap):
    """Return the last columns of a row of the table."""
    scheduler = observer.cluster.scheduler
    observer.run(count_arrivals)
    n_earlier = scheduler.n_tasks
    n_nodes, to_client, peak = in_new_process(fit_as_client, scheduler.address, folder, depth, cap)
    sizes = sum(observer.run(count_arrivals).values()), to_client, peak
    counts = depth, n_nodes, scheduler.n_tasks - n_earlier
    return [*(f"{n:,}" for n in counts), *(f"{n / MB:,.1f} MB" for n in sizes)]


def table_row(cells):
    return f"| {' | '.join(cells)} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--files", type=int, default=8)
    parser.add_argument("--depths", type=int, nargs="+", default=[3, 8, 16])
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--cap", type=int, default=1000, help="on the client's memory, in MB")
    options = parser.parse_args()
    # Arrow's own allocator reserves a gigabyte that it does not use, which the cap would count.
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"
    print(table_row(COLUMNS), table_row(["---:"] * len(COLUMNS)), sep="\n")
    with (
        LocalCluster(
            n_workers=options.workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            memory_limit=0,
        ) as cluster,
        Client(cluster) as observer,
    ):
        for n_rows in options.rows:
            with tempfile.TemporaryDirectory() as folder:
                size = write_parquet(Path(folder), n_rows, options.files)
                data = [f"{n_rows:,}", str(options.files), f"{size / MB:,.0f} MB"]
                for depth in options.depths:
                    found = measure(observer, folder, depth, int(options.cap * MB))
                    print(table_row(data + found), flush=True)


if __name__ == "__main__":
    main()
