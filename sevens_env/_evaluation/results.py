"""What an evaluation found, and what it takes to repeat it."""

from dataclasses import asdict, dataclass, field
from typing import Any

from sevens_env._game.rules import MAX_PLAYERS, NARROW_MIN_PLAYERS, PRESETS, Rules, describe_rules

RESULT_FORMAT_VERSION = 1
METRICS = ("win_rate", "place", "score", "reward")
_AGAINST_HEURISTIC = (
    *(Rules(players=players) for players in range(NARROW_MIN_PLAYERS, MAX_PLAYERS + 1)),
    *(Rules(**PRESETS[preset]) for preset in PRESETS if preset != "indian"),
    *(Rules(**PRESETS["shichinarabe"], players=players) for players in (3, 6)),
)
BENCHMARK_TABLES = ((Rules(), "random"), *((rules, "heuristic") for rules in _AGAINST_HEURISTIC))

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True)
class Difference:
    """An agent's means minus those of the agent `versus`, on the same deals, with 95% intervals.

    `verdict` says in a sentence which is better, or about how many games would tell.
    """

    versus: str
    win_rate: float
    win_rate_interval: Interval
    place: float
    place_interval: Interval
    score: float
    score_interval: Interval
    reward: float
    reward_interval: Interval
    verdict: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class AtPosition:
    """The games in which the agent had one position in the first round's order of play; 1 moves first."""

    position: int
    win_rate: float
    win_rate_interval: Interval
    reward: float
    reward_interval: Interval


@dataclass(frozen=True, kw_only=True)
class PlaceShare:
    """The share of games that ended in one place. A tie is spread over the places that it covers."""

    place: int
    share: float
    share_interval: Interval


@dataclass(frozen=True, kw_only=True)
class Result:
    """One seat of `agent` against a table of `opponent`. Intervals are 95%, over deals.

    Attributes:
        opponent: A name, or a mixed table's names joined by " + "; `opponent_sha256` follows it.
        win_rate: Like `place`, `score` and `reward`, a mean with its `_interval` and its `_par`.
        difference: From the evaluation's first agent, on the same deals; None for that agent.
        steps: The decisions that a run's checkpoint had learned from.
        deals: Which stream of the seed: "evaluation" or "benchmark".
        positions: The figures for each position in the order of play.
        places: The share of each place.
        deal_values: If asked for, each metric's value for each deal, averaged over the seats.
        verdict: Says in a sentence whether the agent is above par, or about how many games would tell.
        reduce_luck: Whether the four metrics are estimates with less luck in them. The pars, `positions` and
            `places` are always plain counts.
        illegal_reply_rate: For a text agent, the share of its replies that named no legal move.
        fallback_rate: For a text agent, the share of its choices that were then made at random.
        opponent_fallback_rate: The same for text agents in the other seats.
    """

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
    positions: tuple[AtPosition, ...] = field(default=(), repr=False)
    places: tuple[PlaceShare, ...] = field(default=(), repr=False)
    deal_values: dict[str, list[float]] | None = field(default=None, repr=False)
    verdict: str = field(default="", repr=False, compare=False)
    reduce_luck: bool = field(default=False, repr=False)
    illegal_reply_rate: float | None = field(default=None, repr=False)
    fallback_rate: float | None = field(default=None, repr=False)
    opponent_fallback_rate: float | None = field(default=None, repr=False)

    def __str__(self) -> str:
        low, high = self.win_rate_interval
        return (
            f"{self.agent} against {self.opponent}: {self.win_rate:.1%} wins [{low:.1%}, {high:.1%}] "
            f"in {self.games:,} games; par is {self.win_rate_par:.1%} ({describe_rules(self.rules)})"
        ) + ("" if self.fallback_rate is None else f"; {self.fallback_rate:.1%} of its moves were random")

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as in the JSON report."""
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Rating:
    """On the Elo scale, with the field's mean at 0. `verdict` compares it with the next agent down."""

    agent: str
    rating: float
    rating_interval: Interval
    verdict: str = field(default="", repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Tournament:
    """`results` is the cross-table, row by row; `ratings`, best first, come from mixed tables."""

    results: list[Result]
    ratings: list[Rating]
    rating_games: int
    format_version: int = RESULT_FORMAT_VERSION

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as in the JSON report."""
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    """A group's means after so many decisions, with 95% intervals over seeds and deals."""

    steps: int
    win_rate: float
    win_rate_interval: Interval
    reward: float
    reward_interval: Interval
    nash_conv: float | None = None
    nash_conv_range: Interval | None = None


@dataclass(frozen=True, kw_only=True)
class Group:
    """The final means of a group's `runs` and its `curve`, with 95% intervals over seeds and deals.

    On a deck that fits, it and each point have the runs' mean exact `nash_conv`, and their lowest and
    highest. A track's baseline also has its `config`, and the mean `cpu_seconds` of its runs.
    """

    name: str
    win_rate: float
    win_rate_interval: Interval
    reward: float
    reward_interval: Interval
    runs: list[Result]
    curve: list[CurvePoint]
    nash_conv: float | None = None
    nash_conv_range: Interval | None = None
    config: dict[str, Any] | None = None
    cpu_seconds: float | None = None


@dataclass(frozen=True, kw_only=True)
class Pair:
    """One group's lead over another, and the `probability` that a new run of it earns the higher reward.

    `verdict` says in a sentence which group is better, or about how many runs would tell. On a deck that
    fits, `nash_conv` is the first group's less the other's, so below zero is better.
    """

    group: str
    versus: str
    win_rate: float
    win_rate_interval: Interval
    reward: float
    reward_interval: Interval
    probability: float
    probability_interval: Interval
    verdict: str = field(default="", repr=False, compare=False)
    nash_conv: float | None = None
    nash_conv_interval: Interval | None = None


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """What `compare` found: its `groups` in the order given, their `pairs`, and `notes` on odd runs.

    The pairs' verdicts are about its `measure`. With a `track`, which is its name and version, the
    baselines follow the groups.
    """

    groups: list[Group]
    pairs: list[Pair]
    format_version: int = RESULT_FORMAT_VERSION
    notes: tuple[str, ...] = ()
    measure: str = "win_rate"
    track: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as in the JSON report."""
        return asdict(self)


@dataclass(frozen=True, kw_only=True)
class Gate:
    """What `gate` decided. It is true only if the new agent passed, and prints as one sentence.

    Attributes:
        outcome: "pass", "fail", or "undecided" if the games ran out first.
        verdict: The sentence.
        measure: What was judged: "win_rate", "reward" or "nash_conv".
        margin: The loss in that measure that was guarded against.
        games: Matches that each agent played.
        old: The old agent's result.
        new: The new agent's result, with its `difference` from the old.
    """

    outcome: str
    verdict: str
    margin: float
    games: int
    old: Result = field(repr=False)
    new: Result = field(repr=False)
    measure: str = "win_rate"
    format_version: int = RESULT_FORMAT_VERSION

    def __bool__(self) -> bool:
        return self.outcome == "pass"

    def __str__(self) -> str:
        return self.verdict

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as `sevens gate --json` prints them."""
        return asdict(self)


Report = list[Result] | Tournament | Comparison
