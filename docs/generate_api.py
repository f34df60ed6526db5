"""Write docs/api.md from the docstrings of the public API: `make docs`.

Signatures are read from the source, since Python prints annotations differently from version to version.
"""

import ast
import inspect
import re
import sys
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from itertools import pairwise
from pathlib import Path

import pvedge
import pvedge.datasets

PAGE = Path(__file__).with_name("api.md")

# What the public functions return and raise, and what a port needs.
_OTHERS = {
    "pvedge.imaging": ["open_photo", "find_photos", "Window"],
    "pvedge.teaching.api": ["TeachingResult"],
    "pvedge.results.result": ["Screening", "ScreenedTablet"],
    "pvedge.locating.api": ["Locations"],
    "pvedge.training.job": ["TrainingResult"],
    "pvedge.evaluation.results": ["Evaluation"],
    "pvedge.evaluation.thresholding": ["ThresholdChoice"],
    "pvedge.deploy.export": ["ExportResult"],
    "pvedge.deploy.optimize": ["OptimizationResult"],
    "pvedge.bench.results": ["Benchmark"],
    "pvedge.station.log": ["LogSummary"],
    "pvedge.errors": ["ModelError", "DatasetError", "BackendError", "GateError", "LogError"],
}

_HEADER = """\
# Python API

<!-- Generated from the docstrings by `make docs`. Edit those, not this page. -->
<!-- fmt:off -->"""
_SECTION = re.compile(r"^(Args|Attributes|Returns|Yields|Raises|Example):\n", re.MULTILINE)
_ENTRY = re.compile(r"^(\S[^:\n]*):\s(.*(?:\n .*)*)", re.MULTILINE)
_WIDTH = 100
_COMMON_USES = 3


@dataclass(frozen=True)
class Definition:
    """A public function, class, method or property, under the name by which users reach it."""

    name: str
    node: ast.FunctionDef | ast.ClassDef

    @property
    def function(self) -> ast.FunctionDef | None:
        """What a call runs: a class's `__init__`. None for a property, or a class without one."""
        if isinstance(self.node, ast.ClassDef):
            return next((each for each in _methods(self.node) if each.name == "__init__"), None)
        return None if any("property" in name for name in _decorators(self.node)) else self.node

    @property
    def returns(self) -> str | None:
        """The return annotation, unless nothing is returned."""
        annotation = getattr(self.node, "returns", None)
        return None if annotation is None or (text := _annotation(annotation)) == "None" else text

    @property
    def sections(self) -> dict[str, str]:
        """The sections by title, with the opening text under "". A class's include its `__init__`'s."""
        sections: dict[str, str] = {}
        for node in filter(None, (self.function, self.node)):
            opening, *rest = _SECTION.split(ast.get_docstring(node) or "")
            for title, body in zip(["", *rest[::2]], [opening, *rest[1::2]], strict=True):
                sections[title] = textwrap.dedent(body).strip()
        return sections

    @property
    def parameters(self) -> dict[str, str]:
        """Each parameter as the signature spells it, by name. A bare `*` is under ""."""
        if self.function is None:
            return {}
        args = self.function.args
        positional = [*args.posonlyargs, *args.args]
        defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
        spelt = dict(map(_parameter, positional, defaults))
        if args.vararg:
            spelt[args.vararg.arg] = "*" + _parameter(args.vararg)[1]
        elif args.kwonlyargs:
            spelt[""] = "*"
        spelt.update(map(_parameter, args.kwonlyargs, args.kw_defaults))
        if args.kwarg:
            spelt[args.kwarg.arg] = "**" + _parameter(args.kwarg)[1]
        return {name: text for name, text in spelt.items() if name not in ("self", "cls")}


def definitions() -> Iterator[Definition]:
    """The public API in the page's order: each class is followed by its methods and properties."""
    public = [(module, name) for module in (pvedge, pvedge.datasets) for name in sorted(module.__all__)]
    others = [(import_module(module), name) for module, names in _OTHERS.items() for name in names]
    for module, name in (*public, *others):
        value = getattr(module, name)
        source = ast.parse(inspect.getsource(sys.modules[value.__module__]))
        *_, node = (
            each
            for each in source.body
            if isinstance(each, ast.FunctionDef | ast.ClassDef) and each.name == value.__name__
        )
        yield Definition(f"{module.__name__}.{name}", node)
        for method in _methods(node) if isinstance(node, ast.ClassDef) else ():
            if not method.name.startswith("_") and f"{method.name}.setter" not in _decorators(method):
                yield Definition(f"{module.__name__}.{name}.{method.name}", method)


def entries(section: str) -> dict[str, str]:
    """The `name: text` entries of a section such as `Args:`, each on one line."""
    return {name.lstrip("*"): " ".join(text.split()) for name, text in _ENTRY.findall(section)}


def page() -> str:
    """The text of docs/api.md."""
    public = list(definitions())
    names = [each.name for each in public]
    top = [name for name in names if name.rpartition(".")[0] not in names]
    common = _common_arguments(public)
    blocks = [_HEADER, ", ".join(f"[`{name}`](#{name.lower().replace('.', '')})" for name in top)]
    blocks += ["## Common arguments", "These mean the same wherever a function does not describe them."]
    blocks.append(_bullets(common))
    for each in public:
        blocks += [f"{'##' if each.name in top else '###'} `{each.name}`", *_blocks(each, common)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _common_arguments(public: list[Definition]) -> dict[str, str]:
    """The `Args:` entries that several docstrings repeat word for word; of each name, the most frequent."""
    uses = Counter(entry for each in public for entry in entries(each.sections.get("Args", "")).items())
    frequent = [entry for entry, count in uses.most_common() if count >= _COMMON_USES]
    return dict(sorted(dict(reversed(frequent)).items()))


def _blocks(definition: Definition, common: dict[str, str]) -> Iterator[str]:
    sections = definition.sections
    yield _code(_signature(definition))
    yield sections.pop("")
    if isinstance(definition.node, ast.ClassDef):
        yield "\n".join(_fields(definition.node, entries(sections.get("Attributes", ""))))
    for title, body in sections.items():
        if title == "Example":
            yield _code(body)
        elif title in ("Returns", "Yields"):
            yield f"**{title}** {' '.join(body.split())}"
        else:
            shared = common.items() if title == "Args" else ()
            if own := {name: text for name, text in entries(body).items() if (name, text) not in shared}:
                yield f"**{title}**\n\n{_bullets(own)}"


def _bullets(described: dict[str, str]) -> str:
    return "\n".join(f"- `{name}`: {text}" for name, text in described.items())


def _signature(definition: Definition) -> str:
    node, parameters = definition.node, definition.parameters.values()
    if definition.function is None:
        return (
            _class_with_fields(node)
            if isinstance(node, ast.ClassDef)
            else f"{node.name}: {definition.returns}"
        )
    arrow = f" -> {definition.returns}" if definition.returns else ""
    line = f"{node.name}({', '.join(parameters)}){arrow}"
    if len(line) <= _WIDTH:
        return line
    return "\n".join([f"{node.name}(", *(f"    {each}," for each in parameters), f"){arrow}"])


def _class_with_fields(node: ast.ClassDef) -> str:
    lines = [f"class {node.name}"]
    for each in node.body:
        if isinstance(each, ast.AnnAssign) and not (name := ast.unparse(each.target)).startswith("_"):
            default = each.value
            if isinstance(default, ast.Call):  # A dataclass's `field(...)`.
                default = {keyword.arg: keyword.value for keyword in default.keywords}.get("default")
            lines.append("    " + _parameter(ast.arg(name, each.annotation), default)[1])
    return "\n".join(lines)


def _fields(node: ast.ClassDef, described: dict[str, str]) -> Iterator[str]:
    """The fields that have a docstring of their own, and no entry under `Attributes:`."""
    for field, following in pairwise(node.body):
        match field, following:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                if not name.startswith("_") and name not in described:
                    yield f"- `{name}`: {' '.join(text.split())}"


def _parameter(arg: ast.arg, default: ast.expr | None = None) -> tuple[str, str]:
    annotation = f": {_annotation(arg.annotation)}" if arg.annotation else ""
    return arg.arg, arg.arg + annotation + (f" = {ast.unparse(default)}" if default else "")


def _annotation(node: ast.expr) -> str:
    return str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)


def _methods(node: ast.ClassDef) -> list[ast.FunctionDef]:
    return [each for each in node.body if isinstance(each, ast.FunctionDef)]


def _decorators(node: ast.FunctionDef) -> list[str]:
    return [ast.unparse(each) for each in node.decorator_list]


def _code(text: str) -> str:
    return f"```python\n{text}\n```"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
