"""The kinds of network that an agent file can hold."""

from sevens_env._agents.networks.mlp import MlpNetwork
from sevens_env._agents.networks.moves import MovesNetwork
from sevens_env._agents.networks.network import Network, Shape
from sevens_env._agents.networks.reading import ReadingNetwork
from sevens_env._util.arrays import Array
from sevens_env._util.values import one_of

KINDS: dict[str, type[Network]] = {"moves": MovesNetwork, "reading": ReadingNetwork, "mlp": MlpNetwork}


def kind_of(shape: Shape) -> type[Network]:
    return KINDS[one_of("network.kind", shape.kind, tuple(KINDS))]


def network_of(shape: Shape, tensors: dict[str, Array]) -> Network:
    return kind_of(shape)(shape, tensors)
