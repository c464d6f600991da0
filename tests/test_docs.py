"""The examples in README.md and docs/ run, and the links between pages resolve.

A page's `python` blocks run in order in one namespace, in a scratch folder that holds `examples/`.
So do the lines of its `sh` blocks that start with `hornbeam `. A block is left out if the line
before it is `<!-- not run -->`.
"""

import re
import shutil
import subprocess
import sys
from urllib.parse import unquote

import pytest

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
