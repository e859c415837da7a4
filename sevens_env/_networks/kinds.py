"""The kinds of network that an agent file can hold."""

from sevens_env._base.arrays import Array
from sevens_env._base.values import one_of
from sevens_env._networks.mlp import MlpNetwork
from sevens_env._networks.moves import MovesNetwork
from sevens_env._networks.network import Network, Shape
from sevens_env._networks.reading import ReadingNetwork

KINDS: dict[str, type[Network]] = {"moves": MovesNetwork, "reading": ReadingNetwork, "mlp": MlpNetwork}


def kind_of(shape: Shape) -> type[Network]:
    return KINDS[one_of("network.kind", shape.kind, tuple(KINDS))]


def network_of(shape: Shape, tensors: dict[str, Array]) -> Network:
    return kind_of(shape)(shape, tensors)
