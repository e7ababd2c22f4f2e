"""A Griffe extension that shows `>>>` lines in docstrings as code. Markdown takes them for quotations."""

import re
from typing import Any

import griffe

SESSION = re.compile(r"^( *)>>> .*(\n\1\S.*)*", re.MULTILINE)


class FencedExamples(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **others: Any) -> None:
        if obj.docstring:
            obj.docstring.value = SESSION.sub(r"\1```pycon\n\g<0>\n\1```", obj.docstring.value)
