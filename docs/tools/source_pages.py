"""A MkDocs hook: each file outside docs/ that a page links to gets a page of its own.

So one link serves both the repository and the site, and a link to a missing file fails the build.
"""

import posixpath
import re
from pathlib import Path
from typing import Any

from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]
UPWARD_LINK = re.compile(r"(?<=\]\()\.\./[^)#]+")
LANGUAGES = {".py": "python", ".yaml": "yaml"}


def on_files(files: Files, config: Any) -> Files:
    links = (
        (page, link)
        for page in files.documentation_pages()
        for link in UPWARD_LINK.findall(page.content_string)
    )
    for name in sorted({name for page, link in links if (name := _outside_file(page, link))}):
        content = (ROOT / name).read_bytes() if name.endswith(".ipynb") else _listing(name)
        files.append(File.generated(config, _address(name), content=content))
    return files


def on_page_markdown(markdown: str, page: Any, **others: Any) -> str:
    def redirected(link: re.Match[str]) -> str:
        name = _outside_file(page.file, link[0])
        return "../" * page.file.src_uri.count("/") + _address(name) if name else link[0]

    return UPWARD_LINK.sub(redirected, markdown)


def _outside_file(page: File, link: str) -> str | None:
    name = posixpath.normpath(posixpath.join("docs", posixpath.dirname(page.src_uri), link))
    return name if not name.startswith(("docs/", "..")) and (ROOT / name).is_file() else None


def _address(name: str) -> str:
    """A notebook is offered as it is, for download."""
    return f"source/{name}" if name.endswith(".ipynb") else f"source/{name}.md"


def _listing(name: str) -> str:
    language = LANGUAGES.get(Path(name).suffix, "text")
    return f"# {name}\n\n````{language}\n{(ROOT / name).read_text('utf-8')}````\n"
