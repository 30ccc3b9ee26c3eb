import pytest


@pytest.fixture
def svm_answers_on_the_margin(monkeypatch):
    """The SVM's own decision values, even where it would leave their order to scikit-learn."""
    monkeypatch.setattr("tenfold.engines.svm.solver._check_order", lambda *_: None)
