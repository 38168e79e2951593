"""The documented variables with which an application is migrated and started."""

import os

import pytest

from checker_runner.variables import Variables

EXAMPLES = {"DB__PORT": "5455", "DB__USER": "ann", "SIGN_KEY": "k"}


@pytest.mark.parametrize(("error", "left"), [(None, {"SIGN_KEY"}), ("KeyError: 'DB__PORT'", set(EXAMPLES))])
def test_the_examples_of_a_server_are_left_out_only_if_that_helps(tmp_path, monkeypatch, error, left):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", {})
    variables = Variables({"examples": EXAMPLES, "fallbacks": {}})

    result = variables.without_servers(lambda: {"error": error}, lambda result: result["error"])

    assert (bool(result), set(os.environ)) == (error is None, left)
