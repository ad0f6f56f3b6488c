"""Seeded property tests. They need only NumPy, so they also run on a bare GPU machine."""

import functools
import inspect
import zlib

import numpy as np

SEEDS = range(2**32)
effort = {"option": 1.0, "device": 1.0}  # factors on the number of cases, which conftest sets


def for_random(n_cases=100, **choices):
    """Run a test many times, with each named argument drawn from a sequence."""

    def decorate(test):
        @functools.wraps(test)
        def run(**fixed):
            labels = [value for value in fixed.values() if isinstance(value, str)]
            rng = np.random.default_rng(zlib.crc32(repr([test.__name__, labels]).encode()))
            for _ in range(max(round(n_cases * effort["option"] * effort["device"]), 2)):
                drawn = {name: among[rng.integers(len(among))] for name, among in choices.items()}
                try:
                    test(**fixed, **drawn)
                except Exception as error:
                    error.add_note(f"Drawn: {drawn}")
                    raise

        parameters = inspect.signature(test).parameters.values()
        run.__signature__ = inspect.Signature([p for p in parameters if p.name not in choices])
        return run

    return decorate
