import re
import shlex
import sys
from pathlib import Path

import pytest

from tenfold.cli.app import main
from tenfold.metrics.builtin import METRICS

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize(
    "page", ["README.md", "docs/python.md", "docs/tuning.md", "docs/bootstrap.md"]
)
def test_python_examples_run(page, capsys):
    exec("\n".join(blocks(page, "python")), {})
    assert re.search(r"0\.\d+ \[", capsys.readouterr().out)


@pytest.mark.parametrize(
    "command",
    [
        line
        for page in ("command-line", "tuning", "bootstrap")
        for line in blocks(f"docs/{page}.md", "sh")[0].splitlines()
    ],
)
def test_command_examples_run(command, monkeypatch):
    monkeypatch.setattr(sys, "argv", shlex.split(command))
    with pytest.raises(SystemExit) as caught:
        main()
    assert caught.value.code == 0


def test_every_note_and_metric_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    codes = set(re.findall(r'Note\(\s*"([a-z-]+)"', source))
    metrics = {re.sub("_(macro|micro|weighted)$", "", name) for name in METRICS}
    documented = set(re.findall("`([^`]+)`", (ROOT / "docs/scores.md").read_text(encoding="utf-8")))
    assert "fit-failed" in codes
    assert codes | metrics <= documented
