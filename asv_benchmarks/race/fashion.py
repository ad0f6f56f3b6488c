"""Fashion-MNIST, as Debian's dataset-fashion-mnist installs it."""

import gzip
from pathlib import Path

import numpy as np

from asv_benchmarks.benchmarks.workloads import Workload

FOLDER = Path("/usr/share/datasets/fashion-mnist")


def load() -> Workload:
    """Return 60,000 and 10,000 images of 784 uint8 pixels, in 10 classes."""
    return Workload(*_read_part("train"), *_read_part("t10k"))


def _read_part(part: str) -> tuple[np.ndarray, np.ndarray]:
    images = _read_bytes(f"{part}-images-idx3-ubyte.gz", header=16)
    labels = _read_bytes(f"{part}-labels-idx1-ubyte.gz", header=8)
    return images.reshape(len(labels), -1), labels.astype(np.int32)


def _read_bytes(name: str, header: int) -> np.ndarray:
    raw = gzip.decompress((FOLDER / name).read_bytes())
    return np.frombuffer(raw, np.uint8, offset=header).copy()
