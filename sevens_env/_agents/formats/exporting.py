"""`export_agent`: any stored network to .safetensors or .onnx, and a torch module to .onnx."""

from pathlib import Path
from typing import Any

from sevens_env._agents.agent import Agent
from sevens_env._agents.batched import ModulePlayer, policy_agent
from sevens_env._agents.formats.agent_file import (
    AGENT_VERSION,
    MAX_AGENT_BYTES,
    AgentMetadata,
    Header,
    StoredPlayer,
    agent_bytes,
    header_for,
)
from sevens_env._agents.formats.learned import as_tables, only_rules_in, rules_to_play
from sevens_env._agents.formats.loading import load_player
from sevens_env._agents.formats.onnx_player import OnnxPlayer
from sevens_env._agents.formats.sb3 import Sb3Player
from sevens_env._agents.formats.solution_file import solution_bytes
from sevens_env._agents.networks.network import Network
from sevens_env._agents.player import Player
from sevens_env._agents.policies import NetworkPlayer, PolicyPlayer
from sevens_env._agents.recurrent.player import RecurrentPlayer
from sevens_env._game.observations.encodings import ObservationName, encoding_named, requirements_of
from sevens_env._game.rules import RulesLike
from sevens_env._util.errors import SevensError
from sevens_env._util.files import PathLike
from sevens_env._util.outputs import AGENT, AGENT_SUFFIXES, check_output, write_output
from sevens_env._util.version import VERSION


def export_agent(
    source: Any, out: PathLike, observation: ObservationName | None = None, *, rules: RulesLike = None
) -> None:
    """Write an agent as one file that plays without torch or your code.

    Args:
        source: A run folder, a shipped agent, an agent file, a Stable-Baselines3 `.zip`, a `policy_agent` or
            `recurrent_agent` of a torch module, a stateless module itself, or what `solve` returns.
        out: Ends in `.onnx`, or in `.safetensors` for our own networks, plain MLPs and solutions.
        observation: The encoding that a bare torch module takes.
        rules: Stored as the rules that it learned, so that it plays them by default. They also choose the
            width of an ONNX file's input, for a network that takes both.

    Raises:
        SevensError: The source cannot be written in that format, its export plays differently,
            or `out` is one of a run's own files.
    """
    suffix = Path(out).suffix.lower()
    if suffix not in AGENT_SUFFIXES:
        raise SevensError(f"cannot export to {out}: the name must end in .safetensors or .onnx")
    check_output(out, AGENT)
    if hasattr(source, "forward") and not hasattr(source, "obs_to_tensor") and not isinstance(source, Agent):
        source = policy_agent(source, observation)
    player = load_player(source)
    played = rules_to_play([player], rules, {})
    if player.adapts or rules is not None:
        player = player.under(requirements_of(played))
    if rules is not None:
        player = player.with_changes(learned=played)
    if isinstance(player, RecurrentPlayer):
        player = _cell_of(player, suffix)
    if observation is not None and encoding_named(observation).name != player.encoding.name:
        raise SevensError(
            f"{player.name} takes the observation {player.encoding.name!r}, not {observation!r}"
        )
    from sevens_env._agents.tabular import TabularPlayer

    if isinstance(player, OnnxPlayer | TabularPlayer) and player.temperature != 1:
        raise SevensError(f"cannot export {player.name}: its file is copied as it is, so with no temperature")
    content = _as_onnx(player) if suffix == ".onnx" else _as_safetensors(player)
    if len(content) > MAX_AGENT_BYTES and not isinstance(player, TabularPlayer):
        raise SevensError(
            f"cannot export {player.name}: it is larger than the limit of {MAX_AGENT_BYTES // 2**20} MiB"
        )
    write_output(out, content, AGENT)


def _cell_of(player: RecurrentPlayer, suffix: str) -> Player:
    if suffix != ".onnx" or not isinstance(player.cell, ModulePlayer | OnnxPlayer):
        raise SevensError(f"{player.name} has a state, so it exports only to .onnx, from a torch module")
    carried = ("name", "deterministic", "learned", "temperature")
    return player.cell.with_changes(**{name: getattr(player, name) for name in carried})


def _as_safetensors(player: Player) -> bytes:
    from sevens_env._agents.tabular import TabularPlayer

    return solution_bytes(player) if isinstance(player, TabularPlayer) else agent_bytes(*_network_in(player))


def _as_onnx(player: Player) -> bytes:
    import onnx

    from sevens_env._agents.formats.onnx_export import onnx_model, with_metadata

    if isinstance(player, OnnxPlayer) and not player.is_preprocessed:
        changed = _changes_to(player, player.facts.get("deterministic") is True, player.facts.get("rules"))
        changed |= {"format_version": AGENT_VERSION} if changed else {}
        return with_metadata(onnx.load_model_from_string(player.model), changed) if changed else player.model
    if isinstance(player, Sb3Player):
        player = player.as_module()
    if isinstance(player, ModulePlayer):
        from sevens_env._agents.formats.module_export import module_as_onnx

        return module_as_onnx(player, _metadata_of(player))
    return onnx_model(*_network_in(player), player.encoding)


def stored_network(source: Any) -> tuple[Network, Header]:
    return _network_in(load_player(source))


def _network_in(player: Player) -> tuple[Network, Header]:
    if isinstance(player, StoredPlayer):
        changed = _changes_to(player, player.header.deterministic, player.header.rules)
        changed |= {"format_version": AGENT_VERSION, "temperature": player.temperature}
        return player.network, player.header.model_copy(update=changed)
    if not isinstance(player, NetworkPlayer):
        raise SevensError(
            f"{player.name} holds no network that can be copied so; give a .safetensors agent or its run "
            "folder, or the .zip of an MlpPolicy with tanh or ReLU. Other torch networks export only to "
            ".onnx, and solutions only to .safetensors"
        )
    return player.network, header_for(player.network, _metadata_of(player))


def _changes_to(player: Player, deterministic: bool, tables: Any) -> dict[str, Any]:
    """Where it differs from what its file says."""
    changed: dict[str, Any] = (
        {} if player.deterministic == deterministic else {"deterministic": not deterministic}
    )
    return changed | ({} if player.learned == only_rules_in(tables) else {"rules": as_tables(player.learned)})


def _metadata_of(player: PolicyPlayer) -> AgentMetadata:
    origin = {"source": Path(player.name).name, "sha256": player.sha256, "sevens-env": VERSION}
    return AgentMetadata(as_tables(player.learned), origin, player.deterministic, player.temperature)
