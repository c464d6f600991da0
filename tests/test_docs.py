"""The examples in README.md and docs/ run, links resolve, and the reference leaves nothing out.

A page's `python` blocks run in order in one namespace, in a scratch folder that holds `examples/`.
So do the lines of its `sh` blocks that start with `hornbeam `. A block is left out if the line
before it is `<!-- not run -->`.
"""

import ast
import dataclasses
import inspect
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest

import hornbeam as hb
from support.tables import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
BLOCK = re.compile(
    r"^(?P<skip> *<!-- not run -->\n+)?(?P<indent> *)```(?P<language>\w*)\n"
    r"(?P<code>.*?)^(?P=indent)```$",
    re.MULTILINE | re.DOTALL,
)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def run_commands(code):
    """Through the shell, for the sake of pipes and redirections."""
    as_this_python = 'python=$1; hornbeam() { "$python" -m hornbeam "$@"; }; set -o pipefail; '
    for line in code.replace("\\\n", " ").splitlines():
        if line.startswith("hornbeam "):
            done = subprocess.run(
                ["bash", "-c", as_this_python + line, "bash", sys.executable],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
            )
            assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"


@each_page
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(REPOSITORY / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text = page.read_text(encoding="utf-8")
    namespace = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        if block["skip"]:
            continue
        code = re.sub(f"(?m)^{block['indent']}", "", block["code"])
        if block["language"] == "python":
            # Blank lines in front make a traceback point at the right line of the page.
            above = "\n" * text.count("\n", 0, block.start("code"))
            exec(compile(above + code, str(page), "exec"), namespace)
        elif block["language"] == "sh":
            run_commands(code)


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ +(.*)$", prose(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_resolve(page):
    text = re.sub(r"`[^`\n]*`", "", prose(page))
    broken = []
    for link in re.findall(r"\]\(([^)\s]+)", text) + re.findall(r'(?:src|href)="([^"]+)"', text):
        if re.match(r"[a-z]+:", link):
            continue
        path, _, anchor = unquote(link).partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (target.suffix == ".md" and anchor not in {"", *anchors(target)}):
            broken.append(link)
    assert broken == []


def code_about(name):
    """The inline code of the reference's sections that mention the name."""
    sections = prose(REPOSITORY / "docs/reference.md").split("\n## ")
    spans = [" ".join(re.findall(r"`([^`]+)`", section)) for section in sections]
    return " ".join(code for code in spans if re.search(rf"\b{re.escape(name)}\b", code))


def words_in(code):
    return set(re.findall(r"\w+", code))


def parameters_of(function):
    return set(inspect.signature(function).parameters) - {"self", "cls"}


def names_within(thing):
    """A function's parameters, or a class's own members with theirs."""
    if not inspect.isclass(thing):
        return parameters_of(thing)
    names = (
        {field.name for field in dataclasses.fields(thing)}
        if dataclasses.is_dataclass(thing)
        else set()
    )
    for base in thing.__mro__:
        for name in vars(base) if base.__module__.startswith("hornbeam") else ():
            if not re.fullmatch(r"_.*|set_\w+_request", name):  # scikit-learn adds the latter
                member = getattr(thing, name)
                names |= {name, *(parameters_of(member) if callable(member) else ())}
    if thing is hb.ConfusionMatrix:
        names |= parameters_of(thing)
    return {name for name in names if not name.startswith("_")}


@pytest.mark.parametrize("name", hb.__all__)
def test_the_reference_covers_every_public_name(name):
    thing, code = getattr(hb, name), code_about(name)
    assert code
    if thing in (hb.Rule, hb.Condition):
        code = prose(REPOSITORY / "docs/reading.md").split("\n## Rules")[1].split("\n## ")[0]
    assert names_within(thing) - words_in(code) == set()
    for setting, default in thing().get_params().items() if hasattr(thing, "get_params") else ():
        assert f"{setting}={json.dumps(default) if isinstance(default, str) else default}" in code


@pytest.mark.parametrize("module", ["dask", "spark"])
def test_the_reference_covers_the_optional_modules(module):
    """From their source, since they cannot be imported without their engines."""
    source = ast.parse(Path(hb.__file__).with_name(f"{module}.py").read_text(encoding="utf-8"))
    public = [n for n in source.body if isinstance(n, ast.FunctionDef) and n.name[0] != "_"]
    names = {arg.arg for node in public for arg in ast.walk(node.args) if isinstance(arg, ast.arg)}
    assert public
    assert (names | {node.name for node in public}) - words_in(code_about(module)) == set()
