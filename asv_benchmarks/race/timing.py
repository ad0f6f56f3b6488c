"""Time runners in turn in one process, so that a slow spell of the machine falls on all."""

from functools import partial
from time import perf_counter
from timeit import repeat
from typing import NamedTuple

from asv_benchmarks.benchmarks.workloads import Workload, score
from asv_benchmarks.race.runners import Runner

_WARM_UP_ROWS = 5000
_ROUNDS = 5
_SECONDS_PER_RUNNER = 6  # one that has used these sits out the remaining rounds


class Result(NamedTuple):
    name: str
    seconds: float  # of the fastest fit, from the raw array to the model
    score: float
    predicting: float  # the seconds of the fastest prediction of the test rows


def time_runners(runners: list[Runner], data: Workload, depth: int | None) -> list[Result]:
    """Return the result of each runner."""
    for runner in runners:
        runner.fit(data.X[:_WARM_UP_ROWS], data.y[:_WARM_UP_ROWS], depth)

    times: dict[Runner, list[float]] = {runner: [] for runner in runners}
    scores: dict[Runner, float] = {}
    predicting: dict[Runner, float] = {}
    for _ in range(_ROUNDS):
        for runner, taken in times.items():
            if sum(taken) >= _SECONDS_PER_RUNNER:
                continue
            start = perf_counter()
            predict = runner.fit(data.X, data.y, depth)
            taken.append(perf_counter() - start)
            if runner not in scores:
                scores[runner] = score(predict(data.X_test), data.y_test)
                predicting[runner] = min(repeat(partial(predict, data.X_test), number=1))
            del predict  # or the next runner would pay for freeing this model
    return [
        Result(runner.name, min(times[runner]), scores[runner], predicting[runner])
        for runner in runners
    ]
