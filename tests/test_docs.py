"""The README's commands and example run, the manual names only what exists, and the API is documented."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from docs import generate_api
from pvedge.cli import pvedge as commands
from tests.photos import photo

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
PAGES = [README, ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]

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


def test_the_readme_leads_to_every_page():
    assert not [
        page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in text(README)
    ]


def test_the_api_page_is_what_the_docstrings_give():
    assert text(generate_api.PAGE) == generate_api.page(), "docs/api.md is stale: run `make docs`"


def test_the_api_page_describes_a_common_argument_once():
    assert text(generate_api.PAGE).count("- `area`: Search only this box (x0, y0, x1, y1), to leave") == 1


def undocumented(definition):
    sections = definition.sections
    missing = [] if sections[""] else ["a summary"]
    if definition.function:
        described = generate_api.entries(sections.get("Args", ""))
        missing += [f"Args: {name}" for name in definition.parameters if name and name not in described]
        if definition.returns and not (sections.get("Returns") or sections.get("Yields")):
            missing.append("Returns:")
        if not sections.get("Example"):
            missing.append("Example:")
    return missing


@pytest.mark.parametrize("definition", list(generate_api.definitions()), ids=lambda each: each.name)
def test_a_public_function_documents_its_arguments_its_result_and_an_example(definition):
    assert not undocumented(definition)


def test_each_gap_in_a_docstring_is_noticed():
    source = '''
def weigh(tablet, *others, unit: str = "mg") -> float:
    """Weigh tablets.

    Args:
        tablet: The first. This entry runs on to a line that looks like another:
            unit: grams.
        *others: The rest.
    """
'''
    definition = generate_api.Definition("weigh", ast.parse(source).body[0])
    assert undocumented(definition) == ["Args: unit", "Returns:", "Example:"]
