"""Tables as numpy records, with the fields of `Table`."""

from functools import lru_cache

import numpy as np

from sevens_env._game.cards import DECK_SIZE
from sevens_env._game.rules import MAX_PLAYERS, RULE_FIELDS, Rules
from sevens_env._game.table import Table, blank_table
from sevens_env._util.arrays import Array

TABLE = np.dtype(
    [
        ("layout", np.int64),
        ("fitting", np.int64),
        ("deck", np.int64),
        *((name, np.int8) for name in ("seat", "dealer", "round", "plays", *RULE_FIELDS)),
        ("over", np.bool_),
        ("has_order", np.bool_),
        *((name, np.int8, MAX_PLAYERS) for name in ("pass_counts", "turns", "finish")),
        ("hands", np.int64, MAX_PLAYERS),
        ("lacks", np.int64, MAX_PLAYERS),
        ("totals", np.int16, MAX_PLAYERS),
        ("played_by", np.int8, DECK_SIZE),
        ("order", np.int8, DECK_SIZE),
        ("laps", np.int8, DECK_SIZE),
        ("dealt_to", np.int8, DECK_SIZE),
        ("deal_chance", np.int64),
        ("move_chance", np.int64),
    ],
    align=True,
)
_RAW_TABLE = np.dtype((np.void, TABLE.itemsize))


def blank_tables(count: int, rules: Rules) -> Array:
    return _blank_record(rules).view(_RAW_TABLE).repeat(count).view(TABLE)


@lru_cache(256)
def _blank_record(rules: Rules) -> Array:
    return from_python_tables([blank_table(rules)])


def take(tables: Array, rows: Array) -> Array:
    """`tables[rows]`, copied as whole bytes, which is many times faster than numpy's field by field."""
    return tables.view(_RAW_TABLE)[rows].view(TABLE)


def copied(tables: Array) -> Array:
    return tables.view(_RAW_TABLE).copy().view(TABLE)


def put(tables: Array, rows: Array, others: Array) -> None:
    tables.view(_RAW_TABLE)[rows] = others.view(_RAW_TABLE)


def join(batches: list[Array]) -> Array:
    return np.concatenate([tables.view(_RAW_TABLE) for tables in batches]).view(TABLE)


def python_table(tables: Array, row: int, rules: Rules) -> Table:
    table = blank_table(rules)
    for name in TABLE.names or ():
        setattr(table, name, type(getattr(table, name))(tables[name][row].tolist()))
    return table


def from_python_tables(tables: list[Table]) -> Array:
    records = np.zeros(len(tables), TABLE)
    for name in TABLE.names or ():
        records[name] = [getattr(table, name) for table in tables]
    return records
