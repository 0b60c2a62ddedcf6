"""Declare the options of `copymix evaluate`, and pass them to its workflow."""

import json
from pathlib import Path

import click

from copymix_cli.cli import help_format, options
from copymix_cli.cli.context import command_context

METRIC_DECIMAL_COUNT = 4  # in the text output; JSON keeps full precision


@help_format.command(
    "copymix evaluate fit",
    "copymix evaluate fit --labels labels.tsv --states states.tsv.gz --json",
)
@click.argument("fit", type=options.FIT_DIRECTORY)
@help_format.option_group("Truth")
@click.option("--labels", type=options.INPUT_FILE, metavar="TABLE", help="Another clustering: cell_id and clone.")
@click.option("--states", type=options.INPUT_FILE, metavar="TABLE", help="True copy numbers of cells or of clones.")
@click.option(
    "--cap",
    type=click.IntRange(min=0),
    metavar="N",
    help="The true state that means 'N or more'; 0 for none.  [default: the highest, if it is 8 to 11]",
)
@click.option(
    "--margin", type=click.IntRange(min=0), default=2, help="Bins by which a breakpoint may be off and still count."
)
@help_format.option_group("Output")
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@help_format.option_group("Running")
@options.jobs_option
def command(
    fit: Path, labels: Path | None, states: Path | None, cap: int | None, margin: int, as_json: bool, jobs: int | None
) -> None:
    """Score a fit, by itself and against known clones or copy numbers."""
    from copymix_cli.workflows.evaluate import evaluate_fit

    with command_context(jobs) as executor:
        metrics = evaluate_fit(fit, labels, states, margin, executor, cap)
    if as_json:
        click.echo(json.dumps(metrics, indent=2))
        return
    name_width = max(map(len, metrics))
    for name, value in metrics.items():
        formatted_value = "NA" if value is None else round(value, METRIC_DECIMAL_COUNT) or 0  # prints -0.0 as 0
        click.echo(f"{name:{name_width}}  {formatted_value}")
