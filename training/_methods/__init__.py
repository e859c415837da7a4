"""The ways of learning: what each gathers, and its loss."""

from sevens_env.training._methods.critic import Critic
from sevens_env.training._methods.distillation import Distillation
from sevens_env.training._methods.method import Method
from sevens_env.training._methods.playouts import Playouts
from sevens_env.training._methods.ranking import Ranking

METHODS: dict[str, type[Method]] = {
    each.__name__.lower(): each for each in (Playouts, Critic, Ranking, Distillation)
}
