"""A value from Python or from YAML reaches a user's class unchanged, also after its run is opened again."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mtattn
from mtattn.config.loading import Assignment, dump_config, load_config
from mtattn.nn import DotAttention

VALUES = {
    "one": [8],
    "two": [8, 4],
    "none": None,
    "code": "007",
    "size": "1e3",
    "table": {"a": [None, "nan"]},
}


class Recording(DotAttention):
    def __init__(self, query_size, key_size, hidden_size, **arguments):
        super().__init__(query_size, key_size, hidden_size)
        received.append(arguments)


received = []
SHORT = {"training.max_steps": 1, "model.attention": Recording}


@pytest.fixture(autouse=True)
def nothing_received(cli, short_outputs):
    received.clear()


def test_a_class_gets_the_very_values_that_python_gave(numbers_config):
    mtattn.load(mtattn.train(numbers_config, settings={**SHORT, "model": {"attention_args": VALUES}}))
    assert repr(received) == repr([VALUES, VALUES])


def test_so_it_does_when_they_are_varied(numbers_config):
    values = [[8], None, "007"]
    result = mtattn.compare(numbers_config, settings=SHORT, vary={"model.attention_args.width": values})
    assert [each["width"] for each in received] == values * 2
    assert [system["name"].partition("=")[2] for system in result["systems"]] == ["[8]", "null", "007"]


def test_null_in_yaml_is_none():
    Path("my.yaml").write_text(
        "data: {toy: en-de}\nmodel:\n  attention_args: {a: null, b: ~, c: , d: 'null'}"
    )
    assert load_config("my.yaml").model.attention_args == {"a": None, "b": None, "c": None, "d": "null"}


scalars = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(-1e30, 1e30)
    | st.text("07.e-_~ntrulaifü", max_size=5)
)
json_values = st.recursive(
    scalars, lambda inner: st.lists(inner) | st.dictionaries(st.text("a1"), inner), max_leaves=5
)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(value=json_values)
def test_any_value_survives_a_run_s_config_file(value):
    config = load_config("toy", [Assignment("model.attention_args.x", value)])
    Path("config.yaml").write_text(dump_config(config, Path()), "utf-8")
    assert repr(load_config("config.yaml").model.attention_args) == repr({"x": value})


def test_other_settings_may_be_text_numbers_or_arrays(numbers_config):
    given = {"training.max_steps": np.int64(1), "training.learning_rate": "1e-3", "data.join_test": 2}
    given |= {
        "data.columns": range(1, 3),
        "data.train": numbers_config.with_suffix(".tsv"),
        "model.dropout": None,
    }
    flat = load_config(mtattn.train(numbers_config, settings=given) / "config.yaml").flat()
    assert [flat[key] for key in given] == [1, 0.001, [2], ["1", "2"], str(given["data.train"]), 0.2]


@pytest.mark.parametrize(
    ("config", "given", "message"),
    [
        (42, None, "42 is not a config"),
        ("toy", ["seed=1"], "Give a dict"),
        ("toy", {"training.max_steps": True}, "Write a whole number"),
        ("toy", {"model.attention": 3}, "model.attention is"),
        ("toy", {"model.atention_args": {"a": 1}}, "there is no key"),
        ("toy", {"model.attention_args.x": {1: 2}}, "model.attention_args.x is"),
        ("toy", {"model": 3}, "is a section of keys"),
    ],
)
def test_a_wrong_kind_of_value_is_refused(config, given, message):
    with pytest.raises(mtattn.UserError, match=message):
        mtattn.train(config, settings=given)
