import gymnasium
import minari
import numpy as np
import pytest

import sevens_env

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Minari asks for an author, a link and more


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


def test_the_collector_records_masks():
    env = minari.DataCollector(gymnasium.make("sevens_env:Sevens-v0", full_info=True), record_infos=True)
    for _ in range(5):
        (_, info), ended = env.reset(), False
        while not ended:
            _, _, ended, _, info = env.step(info["action_mask"].argmax())
    env.create_dataset("sevens/lowest-v0")
    episodes = list(minari.load_dataset("sevens/lowest-v0"))
    assert len(episodes) == 5
    for episode in episodes:
        assert np.array_equal(episode.infos["action_mask"][:-1].argmax(axis=1), episode.actions)
        assert (episode.infos["place"][-1] == 1) == (episode.rewards.sum() > 0)


def test_collected_rows_become_an_episode_for_each_seat():
    data = sevens_env.collect("heuristic", "points", games=6, observation="history")
    data.to_minari("sevens/heuristic-v0")
    dataset = minari.load_dataset("sevens/heuristic-v0")
    assert (dataset.total_episodes, dataset.total_steps) == (24, len(data.actions))
    episode, rows = dataset[6], (data.games == 1) & (data.seats == 2)
    assert np.array_equal(episode.observations[:-1], data.observations[rows])
    assert np.array_equal(episode.infos["action_mask"][:-1], data.masks[rows])
    assert episode.rewards[::-1].cumsum()[::-1] == pytest.approx(data.returns[rows])
    assert np.flatnonzero(episode.terminations).tolist() == [rows.sum() - 1]


def test_a_dataset_recovers_an_environment_that_was_given_a_rules_object():
    rules = sevens_env.Rules(players=5, build="up")
    env = minari.DataCollector(gymnasium.make("sevens_env:Sevens-v0", rules=rules))
    env.step(env.reset(seed=0)[1]["action_mask"].argmax())
    env.create_dataset("sevens/stops-v0")
    assert minari.load_dataset("sevens/stops-v0").recover_environment().unwrapped.rules == rules
