"""Tests that the documentation's examples run as written, and that its links resolve."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY_ROOT = Path(__file__).parent.parent
MARKDOWN_PATHS = [REPOSITORY_ROOT / "README.md", *sorted(REPOSITORY_ROOT.glob("docs/*.md"))]
RELATIVE_LINK_PATTERN = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")  # captures the path and the anchor


def read_code_blocks(file_name, language):
    """Return the concatenated fenced blocks of `language` in docs/`file_name`."""
    text = (REPOSITORY_ROOT / "docs" / file_name).read_text()
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def read_anchors(markdown_path):
    """Return the anchor that GitHub gives each heading in `markdown_path`."""
    headings = re.findall(r"^#+ (.*)", markdown_path.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_tutorial_recovers_simulated_clones(tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = read_code_blocks("tutorial.md", "sh")
    stdout = subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, env=environment, text=True)
    scores = dict(line.split() for line in stdout.splitlines())
    assert float(scores["v_measure"]) > 0.95
    assert float(scores["equal_calls"]) > 0.98
    assert (tmp_path / "practice/clones.nwk").read_text().endswith(";\n")
    assert "GENE2" in (tmp_path / "practice/genes.tsv").read_text()


def test_python_example_fits_and_saves(tmp_path, monkeypatch):
    (tmp_path / "test_data").symlink_to(REPOSITORY_ROOT / "test_data")
    monkeypatch.chdir(tmp_path)
    namespace = {}
    exec(read_code_blocks("python.md", "python"), namespace)
    assert len(namespace["fit"].clones) == 4
    assert (tmp_path / "example.copymix/cells.tsv").exists()


@pytest.mark.parametrize("markdown_path", MARKDOWN_PATHS, ids=lambda path: path.name)
def test_relative_links_resolve(markdown_path):
    for target, anchor in RELATIVE_LINK_PATTERN.findall(markdown_path.read_text()):
        target_path = markdown_path.parent / target if target else markdown_path
        assert target_path.exists(), target
        if anchor:
            assert anchor in read_anchors(target_path)
