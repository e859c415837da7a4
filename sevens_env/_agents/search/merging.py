"""Playouts of one deal often meet again, since two cards can be laid in either order. Only one need go on."""

import numpy as np

from sevens_env._engine import batch
from sevens_env._engine.compiling import kernel
from sevens_env._game.chance import scrambled
from sevens_env._util.arrays import Array


class Merger:
    """Tables with the same stream of deals must have the same deal and lineup."""

    def __init__(self, tables: Array) -> None:
        self._tables = tables
        self._deals = tables["deal_chance"].copy()
        self._leaders = np.arange(len(tables))
        # A hash table, so large that it never fills.
        self._met = np.zeros((1 << (len(tables) * batch.most_choices(tables)).bit_length(), 2), np.int32)

    def unmet(self, rows: Array) -> Array:
        """Those of `rows` at a position that no other table has reached."""
        return rows[: _keep_unmet(self._tables, self._deals, self._met, self._leaders, rows)]

    def leaders(self) -> Array:
        """For each table, the one that played its ending."""
        leaders = self._leaders
        while not np.array_equal(further := leaders[leaders], leaders):
            leaders = further
        return leaders


@kernel
def _keep_unmet(tables: Array, deals: Array, met: Array, leaders: Array, rows: Array) -> int:
    kept, last = 0, len(met) - 1
    for row in rows:
        table = tables[row]
        if table.deal_chance == deals[row]:  # still the first round, so nothing has been paid
            passes, positions = 0, int(table.seat)
            for seat in range(table.players):
                passes, positions = passes << 7 | table.pass_counts[seat], positions << 4 | table.finish[seat]
            key = scrambled(scrambled(scrambled(table.deal_chance ^ table.layout) ^ passes) ^ positions)
            slot, check = key & last, key >> 31
            while met[slot, 0] and not (met[slot, 1] == check and deals[met[slot, 0] - 1] == deals[row]):
                slot = (slot + 1) & last
            if met[slot, 0]:
                leaders[row] = met[slot, 0] - 1
                continue
            met[slot, 0], met[slot, 1] = row + 1, check
        rows[kept] = row
        kept += 1
    return kept
