"""`--help`: every option is under a heading, and every example is a command that parses."""

import shlex
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from copymix_cli.cli.main import COMMAND_NAMES, main


@pytest.mark.parametrize("command_name", COMMAND_NAMES)
def test_help_shows_every_option_and_examples_that_parse(command_name):
    command = main.get_command(None, command_name)
    help_text = CliRunner().invoke(main, [command_name, "--help"]).output
    options, examples = help_text.split("\nExamples:\n")
    assert "\nOptions:" not in options
    assert all(param.opts[-1] in options for param in command.params if isinstance(param, click.Option))
    for example in examples.splitlines():
        program, example_command, *arguments = shlex.split(example)
        assert (program, example_command) == ("copymix", command_name)
        command.make_parser(click.Context(command)).parse_args(arguments)


def test_help_does_not_load_the_engine():
    result = subprocess.run([sys.executable, "-X", "importtime", "-m", "copymix_cli", "--help"], capture_output=True)
    assert b"Commands:" in result.stdout
    assert b"numpy" not in result.stderr
