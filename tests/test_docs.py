"""The examples in the README and the docs run as they stand."""

import re
import shlex
from pathlib import Path

import pytest

from kriging.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if re.search("^(```python|kriging )", page.read_text(encoding="utf-8"), re.MULTILINE)
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(ROOT / "data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text = page.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert all(
        (tmp_path / name).exists() for name in re.findall(r'"([\w-]+\.(?:tif|png|nc|html))"', text)
    )
    for command in re.findall(r"^kriging (.*)", text, re.MULTILINE):
        assert main(shlex.split(command)) == 0
