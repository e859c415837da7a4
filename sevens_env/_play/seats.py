"""Who sat where in a game record."""

from sevens_env._agents.formats.migrations import current_spec, specs_in_names
from sevens_env._agents.formats.specs import BuiltIn, Search, Spec, StoredSpec, Tempered, file_of, parse_spec
from sevens_env._game.record import Record
from sevens_env._util.errors import SevensError


def seated_agents(record: Record, players: int) -> list[str | None]:
    """None for each person, from seat 0; then each agent's spec, or "" where that is unknown."""
    if record.agents:
        specs = [spec and current_spec(spec) for spec in record.agents]
    elif record.names:
        specs = specs_in_names(record.names, lambda text: type(parse_spec(text)) is not Spec)
    else:
        specs = [None, *[""] * (players - 1)]
    people = next((seat for seat, spec in enumerate(specs) if spec is not None), players)
    return [*specs[:people], *(spec or "" for spec in specs[people:])]


def trusted(spec: str) -> str:
    """Records get passed around, so one may not name an agent whose loading runs code."""
    if _runs_code(parse_spec(spec)):
        raise SevensError(f"it names the agent {spec}, which runs code; if you trust that, give --opponents")
    return spec


def _runs_code(spec: Spec | None) -> bool:
    match spec:
        case Search():
            return _runs_code(spec.base)
        case Tempered():
            return _runs_code(spec.agent)
        case StoredSpec():
            return bool(spec.preprocess) or str(file_of(spec)).lower().endswith(".zip")
    return not (spec is None or isinstance(spec, BuiltIn) or type(spec) is Spec)
