"""Runs the emulator's own test kernels."""

from pathlib import Path

import numpy as np

from emulator import Emulator, Pointer

KERNELS = Path(__file__).parent / "kernels"


class Device:
    """Launches kernels on NumPy arrays, which it uploads before and updates after."""

    def __init__(self, source, **options):
        self.emulator = Emulator(**options)
        self.module = self.emulator.load(KERNELS / source)

    def upload(self, array):
        buffer = self.emulator.allocate(array.nbytes)
        self.emulator.write(buffer.address, array)
        return buffer

    def download(self, buffer, dtype):
        return self.emulator.read(buffer.address, buffer.n_bytes).view(dtype)

    def run(self, name, grid, block, *args, dynamic_bytes=0):
        buffers = {i: self.upload(arg) for i, arg in enumerate(args) if isinstance(arg, np.ndarray)}
        passed = [
            Pointer(buffers[i].address, arg.dtype) if i in buffers else arg
            for i, arg in enumerate(args)
        ]
        self.module.launch(name, grid, block, passed, dynamic_bytes)
        for i, buffer in buffers.items():
            args[i][...] = self.download(buffer, args[i].dtype).reshape(args[i].shape)
