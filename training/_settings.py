"""A run's settings, as layers: the defaults, what the starting agent carries, a file, and then arguments."""

from typing import Any, NamedTuple

import torch

from sevens_env._agents.modules import declared_observation
from sevens_env._game.observations.encodings import encoding_named
from sevens_env._game.rules import RULE_FIELDS, RulesLike
from sevens_env._util.errors import SevensError, blaming
from sevens_env._util.files import PathLike, tidy_keys
from sevens_env.training._config import (
    MOVES,
    READING,
    Config,
    config_fields,
    overridden,
    parsed_config,
    shipped_configs,
)
from sevens_env.training._models.making import NetworkFactory, own_network
from sevens_env.training._models.own import check_sees, observation_taken
from sevens_env.training._start import starting_agent


class RunRequest(NamedTuple):
    """What the user gave."""

    source: PathLike | None
    rules: RulesLike
    overrides: dict[str, Any]

    def for_a_new_run(self, factory: NetworkFactory) -> Config:
        config, written, given = self._layered()
        start, is_open = starting_agent(config), self.rules is None and "tables" not in written | given
        if start and start.learned and is_open:
            config = self._replace(rules=start.learned)._layered()[0]  # noqa: SLF001
        if start and "deterministic" not in written | given:
            config = overridden(config, None, {"deterministic": start.deterministic})
        if config.network in (MOVES, READING):
            return config
        with torch.random.fork_rng(devices=[]):
            module = own_network(config, factory)
            check_sees(module, config)
            if "observation" in given:
                return config
            declared = (name := declared_observation(module)) and encoding_named(name).name
            if (
                "observation" in written
                and declared not in (None, config.observation)
                and "network" not in given
            ):
                raise SevensError(
                    f"{self.source} says observation = {config.observation!r}, but {config.network} declares "
                    f"{declared!r}; take that line out"
                )
            known = config.observation if "observation" in written else start and start.encoding.name
            return config.model_copy(
                update={"observation": declared or known or observation_taken(module, config.requirements)}
            )

    def for_a_resume(self, stored: Config) -> Config:
        """What a new run would take from its start or its module is as it was."""
        if self.source is None:
            return overridden(stored, self.rules, self.overrides)
        config, written, given = self._layered()
        kept = {"deterministic"} - written - given
        if config.network not in (MOVES, READING) and "observation" not in given:
            kept |= {"observation"} if "network" in given or "observation" not in written else set()
        if config.start_from and self.rules is None and "tables" not in written | given:
            fields = {name: value for name, value in tidy_keys(self.overrides).items() if name in RULE_FIELDS}
            stored, kept = overridden(stored, None, fields), kept | {"tables"}
        return overridden(config, None, stored.model_dump(include=kept))

    def _layered(self) -> tuple[Config, set[str], set[str]]:
        """With the keys that the file sets, and those that the arguments do."""
        given = tidy_keys(self.overrides)
        source = self.source or shipped_configs()["own" if ":" in str(given.get("network")) else "quick"]
        fields, folder = config_fields(source)
        with blaming(source):
            written = parsed_config(fields, folder)
        return overridden(written, self.rules, given), set(fields), set(given)
