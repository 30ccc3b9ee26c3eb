import sys

import pytest

from tenfold.cli.app import main


@pytest.fixture
def svm_answers_on_the_margin(monkeypatch):
    """The SVM's own decision values, even where it would leave their order to scikit-learn."""
    monkeypatch.setattr("tenfold.engines.svm.solver._check_order", lambda *_: None)


@pytest.fixture
def tenfold(monkeypatch, capsys):
    """Runs the command line, and gives its exit status, output and standard error."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tenfold", *map(str, arguments)])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, *capsys.readouterr()

    return run
