"""Files as people save them, and readers that give a value or our own error, whatever they are fed."""

import json
import re
from contextlib import suppress

import pytest
import safetensors
import safetensors.numpy
import tomli_w
from helpers import SAMPLES
from hypothesis import given
from hypothesis import strategies as st
from runs import read_config

from sevens_env import Game, Rules, SevensError, card_id, card_name, load_agent
from sevens_env.training._config import Config
from sevens_env.training._rule_mix import RuleMix

READERS = {
    "rules-v1.toml": Rules.load,
    "config-v1.toml": read_config,
    "record-v1.json": lambda path: Game.load(path).scores,
}
HABITS = {
    "windows line ends": lambda text: text.replace("\n", "\r\n"),
    "carriage returns alone": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "empty lines and trailing spaces": lambda text: "\n\n" + text.replace("\n", "  \n\n"),
    "upper case": str.upper,
    "lower case": str.lower,
    "capitalised booleans": lambda text: text.replace("= false", "= False"),
    "spaces in values": lambda text: re.sub(r'([=:] )"([^"]*)"', r'\1" \2 "', text),
    "dashes in keys": lambda text: text.replace("sevens_first", "sevens-first"),
    "exponents": lambda text: text.replace("8000", "8e3").replace("= 5\n", "= 0.5e1\n"),
    "grouped digits": lambda text: text.replace("8000", "8_000").replace("2000", '"2_000"'),
}

scalars = st.one_of(
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(max_size=8),
    st.sampled_from(["1e999999999", "nan", "7H", "~x/a.zip", "a\0.toml"]),
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mes données ")


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("habit", HABITS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(name, habit, folder):
    text = HABITS[habit]((SAMPLES / name).read_text())
    if name.endswith(".json"):
        text = text.replace("FALSE", "false")
    assert READERS[name](saved(folder, name, text)) == READERS[name](SAMPLES / name)


@pytest.mark.parametrize("name", READERS)
def test_an_unknown_key_names_the_file_the_key_and_the_nearest(name, folder):
    path = saved(folder, name, (SAMPLES / name).read_text().replace("opening", "openning"))
    with pytest.raises(SevensError, match=f"{name}: .*'openning' .did you mean 'opening'"):
        READERS[name](path)


@pytest.mark.parametrize("name", READERS)
def test_unusable_files_are_refused_with_the_cause(name, folder):
    text = (SAMPLES / name).read_text()
    for content, message in [
        (text.encode("utf-16"), "save it as UTF-8"),
        (b" " * (2**20 + 1), "limit of 1 MiB"),
        (re.sub(r"(format_version\W+)1", r"\g<1>99", text), "newer"),
        (text.replace("opening", "PLAYERS"), "'players' is given twice"),
        ("a = " * name.endswith("toml") + "[" * 100_000, "is not valid"),
    ]:
        with pytest.raises(SevensError, match=f"{name}: .*{message}"):
            READERS[name](saved(folder, name, content))


def test_paths_in_a_config_start_from_its_own_folder(folder):
    saved(folder, "house.toml", "players = 6")
    saved(folder, "a.safetensors", (SAMPLES / "agent-v1.safetensors").read_bytes())
    config = read_config(
        saved(folder, "run.toml", 'start_from = "a.safetensors"\n[[tables]]\nrules = "house.toml"')
    )
    assert (config.start_from, config.main_rules.players) == (str(folder / "a.safetensors"), 6)


def test_an_oversized_agent_file_is_refused_unread(folder):
    with (folder / "huge.safetensors").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(SevensError, match="limit of 256 MiB"):
        load_agent(folder / "huge.safetensors")


@given(st.text() | st.text("0123456789TJQKAcdhs♥ ", max_size=4))
def test_any_text_is_a_card_or_our_error(text):
    with suppress(SevensError):
        assert card_id(card_name(card_id(text))) == card_id(text)


@given(
    st.dictionaries(st.sampled_from([*vars(Rules()), "format_version", "cls", "self"]), values, max_size=2)
)
def test_any_rules_file_is_rules_or_our_error(folder, fields):
    with suppress(SevensError):
        assert Game(Rules.load(saved(folder, "any.toml", tomli_w.dumps(fields)))).legal_actions()


@given(
    st.dictionaries(st.sampled_from(list(Config.model_fields)), values, max_size=1),
    st.dictionaries(st.sampled_from(list(RuleMix.model_fields)), values, max_size=1),
)
def test_any_config_is_a_config_or_our_error(folder, fields, table):
    with suppress(SevensError):
        assert read_config(saved(folder, "any.toml", tomli_w.dumps({"tables": [table]} | fields))).main_rules


@given(st.data(), values)
def test_any_record_is_a_game_or_our_error(folder, data, value):
    record = json.loads((SAMPLES / "record-v1.json").read_text())
    part = data.draw(st.sampled_from([record, record["rules"], *record["rounds"]]))
    part[data.draw(st.sampled_from(list(part)))] = value
    with suppress(SevensError):
        assert Game.load(saved(folder, "any.json", json.dumps(record))).rules


@given(st.data(), values)
def test_any_agent_header_is_an_agent_or_our_error(folder, data, value):
    with safetensors.safe_open(SAMPLES / "agent-v1.safetensors", "numpy") as file:
        header = json.loads(file.metadata()["sevens_env"])
    part = data.draw(st.sampled_from([header, header["network"]]))
    part[data.draw(st.sampled_from(list(part)))] = value
    tensors = safetensors.numpy.load_file(SAMPLES / "agent-v1.safetensors")
    path = saved(
        folder, "any.safetensors", safetensors.numpy.save(tensors, {"sevens_env": json.dumps(header)})
    )
    with suppress(SevensError):
        assert load_agent(path).name


@pytest.mark.parametrize("name", [*READERS, "agent-v1.safetensors"])
@given(st.integers(0, 1500), st.integers(0, 3), st.binary(max_size=3))
def test_a_damaged_file_is_a_value_or_our_error(folder, name, start, removed, inserted):
    content = (SAMPLES / name).read_bytes()
    start %= len(content)
    with suppress(SevensError):
        assert READERS.get(name, load_agent)(
            saved(folder, name, content[:start] + inserted + content[start + removed :])
        )
