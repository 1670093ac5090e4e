import sys
from pathlib import Path
from typing import Annotated

import typer

from cnvtool.cli.messages import say

app = typer.Typer(help="List, inspect, add and remove models.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_() -> None:
    """The shipped and the added models."""
    from cnvtool.models.registry import list_models
    from cnvtool.reporting.terminal import open_console, plain_table
    from cnvtool.reporting.text import printable

    table = plain_table("Name", "Task", "Source", "Trained on")
    models, damaged = list_models()
    for model in models:
        cells = (model.folder.name, model.card.task, "shipped" if model.shipped else "added", model.card.trained_on)
        table.add_row(*map(printable, cells))
    open_console(sys.stdout).print(table)
    for error in damaged:
        say(str(error))


@app.command()
def show(model: Annotated[str, typer.Argument(metavar="NAME_OR_DIR")]) -> None:
    """Check a model's files and print its card as JSON."""
    import json
    from dataclasses import asdict

    from cnvtool.models.registry import find_model

    stored = find_model(model)
    stored.verify()
    print(json.dumps({"folder": str(stored.folder), "sha256": stored.card.sha256} | asdict(stored.card), indent=2))


@app.command()
def add(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    name: Annotated[str | None, typer.Option(help="By default the name in its card.")] = None,
) -> None:
    """Copy a trained model into the registry, so that --model finds it by name."""
    from cnvtool.models.registry import add_model

    say(f"Added the model '{add_model(folder, name=name).card.name}'.")


@app.command()
def remove(name: str) -> None:
    """Delete the registry's copy of an added model."""
    from cnvtool.models.registry import remove_model

    remove_model(name)
    say(f"Removed the model '{name}'.")
