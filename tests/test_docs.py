"""The README's commands and example run, and the manual names only what exists."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from pvedge.cli import pvedge as commands
from tests.photos import photo

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]

# In place of the README's own: a tiny network, from random weights so that nothing is downloaded.
QUICK = {
    "train": "--arch timm:test_resnet --weights none --epochs 8 --batch-size 8 --learning-rate 0.003 --fp32",
    "optimize": "--backend onnxruntime --no-fine-tune --runs 3",
    "bench": "--backend onnxruntime --runs 3 --warmup 1",
}


def text(page):
    return page.read_text(encoding="utf-8")


def commands_in(page):
    lines = re.findall(r"^    (?:\$ )?pvedge (.*)", text(page).replace("\\\n", " "), re.MULTILINE)
    return [shlex.split(line, comments=True) for line in lines]


def quick(words):
    options = QUICK.get(words[0], "").split()
    replaced = {
        at + step for at, word in enumerate(words) if word[:2] == "--" and word in options for step in (0, 1)
    }
    return [word for at, word in enumerate(words) if at not in replaced] + options


def anchors(page):
    titles = re.findall(r"^#+ (.*)", text(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_readmes_commands_and_example_run_in_order(run_cli, dataset, tmp_path, monkeypatch, capsys):
    shutil.copytree(dataset, tmp_path / "photos")
    for name in ("good-photos", "new-photos"):
        shutil.copytree(dataset / "train" / "normal", tmp_path / name)
    photo(1, "stain").image.save(tmp_path / "IMG_0042.jpg")
    monkeypatch.chdir(tmp_path)
    assert len(commands_in(README)) >= 6
    for words in commands_in(README):
        run = run_cli(*quick(words))
        assert run.status == 0, (words, run.stderr)
    for example in re.findall(r"```python\n(.*?)```", text(README), re.DOTALL):
        exec(example, {})
    assert "defective" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_link_of_a_page_exists(page):
    for name, *arguments in commands_in(page):
        command = commands.get_command(click.Context(commands), name)
        assert command, name
        command.make_parser(click.Context(command)).parse_args(arguments)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (path, anchor)
