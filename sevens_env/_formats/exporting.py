"""`export_agent`: any stored network, to .safetensors or .onnx."""

from pathlib import Path

from sevens_env._agents.policies import NetworkAgent
from sevens_env._base.errors import SevensError
from sevens_env._base.files import PathLike
from sevens_env._base.outputs import check_output, write_output
from sevens_env._base.version import VERSION
from sevens_env._formats.agent_file import Header, header_for, read_agent, write_agent
from sevens_env._formats.loading import agent_path, load_agent
from sevens_env._networks.network import Network


def export_agent(source: PathLike, out: PathLike) -> None:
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
        write_agent(out, network, header)


def stored_network(source: PathLike) -> tuple[Network, Header]:
    path = agent_path(source)
    if path and path.suffix.lower() == ".safetensors":
        return read_agent(path)
    agent = load_agent(source)
    if not path or not isinstance(agent, NetworkAgent):
        raise SevensError(
            f"{source} holds no network that can be copied; give a run folder, a .safetensors agent, "
            "or the .zip of an MlpPolicy with tanh or ReLU"
        )
    origin = {"source": path.name, "sha256": agent._sha256, "sevens-env": VERSION}
    return agent._network, header_for(agent._network, [], origin)
