"""`export_agent`: any stored network to .safetensors or .onnx, and a torch module to .onnx."""

import os
from pathlib import Path
from typing import Any

from sevens_env._agents.policies import NetworkPlayer
from sevens_env._base.errors import SevensError
from sevens_env._base.files import PathLike
from sevens_env._base.outputs import check_output, write_output
from sevens_env._base.version import VERSION
from sevens_env._formats.agent_file import Header, agent_bytes, header_for, read_agent
from sevens_env._formats.loading import load_player
from sevens_env._formats.specs import agent_path
from sevens_env._networks.network import Network


def export_agent(source: Any, out: PathLike) -> None:
    """Write a run folder's agent, a shipped one, or a stock MLP `.zip`, in the format that `out` ends in."""
    suffix = Path(out).suffix.lower()
    if suffix not in (".safetensors", ".onnx"):
        raise SevensError(f"cannot export to {out}: the name must end in .safetensors or .onnx")
    check_output(out)
    network, header = stored_network(source)
    if suffix == ".onnx":
        from sevens_env._formats.onnx_export import onnx_model

        write_output(out, onnx_model(network, header))
    else:
        write_output(out, agent_bytes(network, header))


def stored_network(source: Any) -> tuple[Network, Header]:
    path = agent_path(source) if isinstance(source, str | os.PathLike) else None
    if path and path.suffix.lower() == ".safetensors" and os.path.exists(path):
        return read_agent(path)[:2]
    player = load_player(source)
    if not isinstance(player, NetworkPlayer):
        raise SevensError(
            f"{player.name} holds no network that can be copied; give a run folder, a .safetensors agent, "
            "or the .zip of an MlpPolicy with tanh or ReLU"
        )
    origin = {"source": Path(player.name).name, "sha256": player.sha256, "sevens-env": VERSION}
    return player.network, header_for(player.network, [], origin)
