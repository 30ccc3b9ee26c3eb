"""The small tables that ship with scikit-learn."""

from sklearn import datasets

from tenfold.tables.reading import RawTable

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "wine")
TARGET = "target"


def read_bundled(name: str) -> RawTable:
    bunch = getattr(datasets, f"load_{name}")(as_frame=True)
    frame = bunch.frame.set_axis(bunch.frame.index + 1)
    if "target_names" in bunch:
        frame[TARGET] = bunch.target_names[bunch.target]
    return RawTable(frame, ["bundled with scikit-learn"])
