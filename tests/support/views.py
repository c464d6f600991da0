"""Strict readers for what a model writes about itself."""

import json
import subprocess
import xml.etree.ElementTree as ET
from html.parser import HTMLParser

from support import needs

SVG = "{http://www.w3.org/2000/svg}"


def read_json(text):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(text, parse_constant=refuse)


def svg_texts(svg):
    return [text.text for text in ET.fromstring(svg).iter(f"{SVG}text")]


def graphviz(source):
    """The SVG that Graphviz draws without a complaint."""
    done = subprocess.run(
        [needs.program("dot"), "-Tsvg"], input=source.encode(), capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


class Page(HTMLParser):
    """An HTML page whose tags all close in order."""

    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.deepest, self._open = [], [], 0, []
        self.feed(text)
        assert self._open == []

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._open += [tag] * (tag != "meta")
        self.deepest = max(self.deepest, len(self._open))

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.texts.append(data)

    def of_class(self, name):
        return [found for _, found in self.tags if name in found.get("class", "").split()]
