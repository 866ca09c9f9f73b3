"""MkDocs hooks: the README is the home page, and files that the pages link to outside docs/ join the site."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def on_files(files, config):
    linked = {"CHANGELOG.md", "LICENSE"}
    for page in files.documentation_pages():
        linked.update(re.findall(r"\]\(\.\./([^)#]+)", page.content_string))
    for path in filter(lambda path: (ROOT / path).is_file(), linked - {"README.md"}):
        files.append(File.generated(config, path, abs_src_path=str(ROOT / path)))
    files.append(File.generated(config, "index.md", abs_src_path=str(ROOT / "README.md")))
    return files


def on_page_markdown(markdown, **_):
    return re.sub(r"\]\((\.\.|docs)/", "](", markdown.replace("](../README.md", "](index.md"))


def on_page_content(html, **_):
    # The docstring parser guesses each default from the text, at times wrongly. The signature above has the true ones.
    return re.sub(r"(?s),\s*default:\s*<code>.*?</code>", "", html)
