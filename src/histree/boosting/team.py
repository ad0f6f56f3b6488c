"""Boosted rows that all of this process's threads work on."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count

from histree.boosting.backend import GrowingTree
from histree.boosting.cpu_rows import BinnedPartition, CpuRows
from histree.threads.helpers import Helpers
from histree.threads.workers import count_threads
from histree_kernels.cpu.boost import phases, team
from histree_kernels.cpu.boost.growth import Growth, search_scratch
from histree_kernels.cpu.boost.rows import Rows, row_scratch
from histree_kernels.records import Array

_CELLS_PER_THREAD = 4096  # with fewer, passing a phase to a thread costs more than it saves
_ROWS_PER_THREAD = 2048  # the same, where there are more threads than features
_NAP_SECONDS = 0.001  # of a helper, while the leader is busy in Python


def team_size(n_rows: int, n_features: int, n_jobs: int | None) -> int:
    """Return the number of threads that a table can keep busy."""
    most = min(n_rows * n_features // _CELLS_PER_THREAD, team.MOST_THREADS)
    most = min(most, max(n_features, n_rows // _ROWS_PER_THREAD))
    return min(count_threads(n_jobs), most) if most > 1 else 1


class TeamRows(CpuRows):
    """Grows each tree in compiled code, in the one Growth that it is given."""

    def __init__(self, binned: BinnedPartition, rows: Rows, growth: Growth, n_threads: int) -> None:
        super().__init__(binned, rows._replace(nodes=growth.nodes, sides=growth.sides))
        self._growth = growth
        self._board = team.new_board(n_threads)
        self._n_threads = n_threads
        self._numbers = count()
        self._leader = self._new_worker()

    @contextmanager
    def with_helpers(self) -> Iterator[None]:
        """Have the other threads help for as long as a block runs."""
        with closing(Helpers()) as helpers, helpers.working(self._help, self._n_threads - 1):
            try:
                yield
            finally:
                self._board[team.IS_OVER] = True

    def grow(self, growth: Growth) -> None:
        """Grow the tree. Each call is short, so that Ctrl-C is heard."""
        while not team.grow_together(self._leader):
            pass

    def add_tree(self, setup: Array, tree: GrowingTree) -> None:
        """Add the tree that has just grown, by which the rows are already divided."""
        self._run(phases.ADD_OUTPUTS, setup)

    def _in_leaves(self, tree: GrowingTree) -> Rows:
        return self.rows._replace(nodes=tree.nodes)

    def _run(self, phase: int, setup: Array) -> None:
        self.rows.setup[:] = setup
        team.run_together(phase, self._leader)

    def _new_worker(self) -> phases.Worker:
        n_sorted = len(self.rows.roles) if self._growth.params.is_exact else 0
        return phases.Worker(
            rows=self.rows,
            growth=self._growth,
            board=self._board,
            number=next(self._numbers),
            n_threads=self._n_threads,
            row_scratch=row_scratch(self.rows.shard_rows),
            search_scratch=search_scratch(n_sorted),
        )

    def _help(self) -> None:
        worker = self._new_worker()
        latest = -1
        while not self._board[team.IS_OVER]:
            if self._board[team.ORDER] == latest:
                time.sleep(_NAP_SECONDS)
            else:
                latest = team.serve(worker)
