"""Models that hang or crash, in a module that worker processes can import quickly."""

import ctypes
import os
import time
from pathlib import Path

from sklearn.naive_bayes import GaussianNB


class Stuck(GaussianNB):
    """With a `marker`, it first writes its process's number there, and then sleeps within C."""

    def __init__(self, seconds=60, marker=None):
        super().__init__()
        self.seconds, self.marker = seconds, marker

    def fit(self, X, y):
        if self.marker:
            Path(self.marker).write_text(str(os.getpid()))
            ctypes.CDLL(None).sleep(self.seconds)
        else:
            for _ in range(int(100 * self.seconds)):
                time.sleep(0.01)
        return super().fit(X, y)


class Deadly(GaussianNB):
    def __init__(self, dies=True):
        super().__init__()
        self.dies = dies

    def fit(self, X, y):
        return os._exit(3) if self.dies else super().fit(X, y)
