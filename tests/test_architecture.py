import ast
from pathlib import Path

import tenfold

ROOT = Path(tenfold.__file__).parent
BELOW_TASKS = {"resampling", "engines", "metrics", "inference", "models", "report", "screening"}
MAY_IMPORT = {
    "inference": {"resampling", "metrics"},
    "tasks": BELOW_TASKS,
    "cli": BELOW_TASKS | {"tasks", "tables"},
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}".split(".") for alias in node.names)


def test_packages_import_only_those_below_them():
    for path in ROOT.glob("*/**/*.py"):
        package = path.relative_to(ROOT).parts[0]
        used = {parts[1] for parts in imports(path) if parts[0] == "tenfold"}
        assert used <= {"core", package} | MAY_IMPORT.get(package, set()), path


def test_only_public_names_of_scikit_learn_are_used():
    names = [
        parts for path in ROOT.rglob("*.py") for parts in imports(path) if parts[0] == "sklearn"
    ]
    assert names
    assert not [parts for parts in names if any(part.startswith("_") for part in parts)]


def test_every_public_name_resolves():
    assert [getattr(tenfold, name).__name__ for name in tenfold.__all__] == tenfold.__all__
