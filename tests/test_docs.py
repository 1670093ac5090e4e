import re
import shlex
from pathlib import Path

import pytest
import typer.main
from samples import save

from cnvtool.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_python_example_runs(tmp_path, monkeypatch, bscan, eye, capsys):
    monkeypatch.chdir(tmp_path)
    files = {"scan": bscan, "archive/a": bscan, "enface_outer": eye.outer, "enface_chorio": eye.choriocapillaris}
    for name, pixels in files.items():
        save(tmp_path / f"{name}.png", pixels)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / "usage.md").read_text(), re.DOTALL)[1])
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == ["ok", "active", "{'input':"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_use_real_options_and_links_lead_somewhere(page):
    text = page.read_text()
    for line in re.findall(r"^cnvtool (.*)", text, re.MULTILINE):
        command, words = typer.main.get_command(app), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert {word for word in words if word.startswith("--")} <= {
            name for each in command.params for name in each.opts
        }
    assert all((page.parent / target).exists() for target in re.findall(r"\]\(([\w/.-]+)[#)]", text))
