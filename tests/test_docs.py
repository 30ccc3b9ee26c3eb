import re
import shlex
from pathlib import Path

import pytest
from matplotlib import pyplot

from tenfold.metrics.builtin import METRICS

ROOT = Path(__file__).parents[1]


PAGES = [
    "README.md",
    "CHANGELOG.md",
    *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md")),
]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


@pytest.fixture(autouse=True)
def scratch_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples_run(page, capsys):
    exec("\n".join(blocks(page, "python")), {})
    pyplot.close("all")
    assert re.search(r"0\.\d+ \[", capsys.readouterr().out)


@pytest.mark.parametrize(
    "command",
    [
        line
        for page in PAGES
        for block in blocks(page, "sh")
        for line in block.splitlines()
        if line.startswith("tenfold ")
    ],
)
def test_command_examples_run(command, tenfold):
    assert tenfold(*shlex.split(command)[1:])[0] == 0


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((\S+?)\)", text_of(page))]
    assert len(links) > 50
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        headings = re.findall("^#+ (.*)", text_of(target), re.MULTILINE)
        anchors = [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
        assert not anchor or anchor in anchors, (page, link)


def test_every_note_and_metric_is_documented():
    source = "".join(path.read_text(encoding="utf-8") for path in (ROOT / "src").rglob("*.py"))
    codes = set(re.findall(r'Note\(\s*"([a-z-]+)"', source))
    metrics = {re.sub("_(macro|micro|weighted)$", "", name) for name in METRICS}
    documented = set(re.findall("`([^`]+)`", text_of("docs/scores.md")))
    assert "fit-failed" in codes
    assert codes | metrics <= documented
