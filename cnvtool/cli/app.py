"""The commands, and how each kind of failure ends the program."""

import sys
from typing import Annotated

import typer

from cnvtool import __version__
from cnvtool.cli import assess_activity, classify_subtype, compare, demo, evaluate, models, simulate, train
from cnvtool.cli.messages import INTERRUPTED, PIPE_CLOSED, say
from cnvtool.errors import CnvtoolError, UsageError

app = typer.Typer(
    help="Subtype and activity of choroidal neovascularization (CNV). Research software, not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for command in (
    classify_subtype.classify_subtype,
    assess_activity.assess_activity,
    compare.compare,
    demo.demo,
    train.train,
    evaluate.evaluate,
    simulate.simulate,
):
    app.command()(command)
app.add_typer(models.app, name="models")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"cnvtool {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def run(arguments: list[str]) -> int:
    """The exit code of a command line."""
    try:
        try:
            app(arguments, prog_name="cnvtool")
        finally:
            sys.stdout.flush()
    except SystemExit as ending:
        return int(ending.code or 0)
    except CnvtoolError as error:
        say(str(error))
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        say(f"Stopped: {error.strerror or type(error).__name__}. Put that right, then run the same command again.")
        return 1
    return 0
