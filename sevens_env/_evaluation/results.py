"""What an evaluation found, and what it takes to repeat it."""

from dataclasses import asdict, dataclass
from typing import Any

from sevens_env._core.rules import Rules

RESULT_FORMAT_VERSION = 1
METRICS = ("win_rate", "place", "score", "reward")

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """An agent's means minus those of the agent `versus`, on the same deals, with 95% intervals."""

    versus: str
    win_rate: float
    win_rate_interval: Interval
    place: float
    place_interval: Interval
    score: float
    score_interval: Interval
    reward: float
    reward_interval: Interval


@dataclass(frozen=True, kw_only=True)
class Result:
    """One seat of `agent` against a table of `opponent`. Intervals are 95%, over deals."""

    agent: str
    opponent: str
    games: int
    win_rate: float
    win_rate_interval: Interval
    win_rate_par: float
    place: float
    place_interval: Interval
    place_par: float
    score: float
    score_interval: Interval
    score_par: float
    reward: float
    reward_interval: Interval
    reward_par: float
    difference: Difference | None
    steps: int | None
    agent_deterministic: bool
    opponent_deterministic: bool
    agent_sha256: str | None
    opponent_sha256: str | None
    seed: int
    deals: str
    rules: Rules
    versions: dict[str, str]
    format_version: int = RESULT_FORMAT_VERSION

    def __str__(self) -> str:
        low, high = self.win_rate_interval
        return (
            f"{self.agent} against {self.opponent}: {self.win_rate:.1%} wins [{low:.1%}, {high:.1%}] "
            f"in {self.games:,} games; par is {self.win_rate_par:.1%}"
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Rating:
    """On the Elo scale, with the field's mean at 0."""

    agent: str
    rating: float
    rating_interval: Interval


@dataclass(frozen=True, kw_only=True)
class Tournament:
    """`results` is the cross-table, row by row; `ratings`, best first, come from mixed tables."""

    results: list[Result]
    ratings: list[Rating]
    rating_games: int
    format_version: int = RESULT_FORMAT_VERSION

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
