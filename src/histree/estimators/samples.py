"""Record how a forest drew its rows, and give them back as `estimators_samples_`."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from histree.estimators.settings import draw_seed
from histree.estimators.single_tree import BaseTree
from histree.estimators.training_set import TrainingSet
from histree.growing.bootstrap import Bootstrap, entry_rates
from histree.growing.task import sample_on_host
from histree.model.draws import Draws
from histree.model.members import mark_of
from histree_kernels.records import Array


def seeds_of(members: Sequence[BaseTree]) -> list[int]:
    """Return the seed of each member's draws."""
    generator = np.random.RandomState(0)  # a new one costs ten times what seeding it does
    seeds = []
    for member in members:
        generator.seed(cast(int, member.random_state))
        seeds.append(draw_seed(generator))
    return seeds


def record_draws(data: TrainingSet, n_rows: int, bootstrap: Bootstrap) -> Draws | None:
    """Return the record of a fit, with no trees yet; or None if it would need a cluster's rows."""
    if bootstrap.rate is None:
        return Draws((), n_rows)
    has_all_rows = data.task.n_entries == n_rows
    if has_all_rows and not bootstrap.scales:
        return Draws((), n_rows, None, bootstrap.rate)
    if data.n_remote_bytes:
        return None
    sample = sample_on_host(data.task)
    return Draws((), n_rows, None if has_all_rows else sample.rows, entry_rates(sample, bootstrap))


def samples_of(members: Sequence[BaseTree], draws: Draws | None, device: str) -> list[Array]:
    """Return the rows of each member, or raise AttributeError."""
    if draws is None:
        reason = (
            "a Dask fit with weights, or with rows left out, does not record the bootstrap samples"
            if device == "dask"
            else "it was saved by a release that did not record the bootstrap samples"
        )
        raise AttributeError(f"This forest has no estimators_samples_, since {reason}.")
    known = set(draws.marks)
    for i, member in enumerate(members):
        if mark_of(member) not in known:
            raise AttributeError(
                f"This forest has no estimators_samples_, since estimators_[{i}] was not grown "
                "with the rows, weights and max_samples of the latest fit, or was changed "
                "afterwards."
            )
    return [draws.sample(seed) for seed in seeds_of(members)]
