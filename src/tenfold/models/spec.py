"""A model as it is typed: `svm`, `svm(C=10, gamma=0.1)`, `svm:C=10` or `lightgbm:LGBMRegressor`."""

import ast
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from tenfold.core.errors import InputError

_WORDS = {"none": None, "true": True, "false": False, "inf": float("inf")}
_TOKEN = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)
_SETTING = re.compile(r"(\w+)\s*=\s*(.+)", re.DOTALL)
_SPEC = re.compile(
    r"(?P<name>[\w.-]+(?::[\w.]+)?)\s*(?:\((?P<bracketed>.*)\)|:(?P<bare>.*))?", re.DOTALL
)


class Spec(NamedTuple):
    """`name` is an import path, or else a named model's in lower case."""

    name: str
    params: dict[str, Any]

    @property
    def is_imported(self) -> bool:
        return ":" in self.name or "." in self.name


def parse_spec(text: str) -> Spec:
    if not (found := _SPEC.fullmatch(text.strip())):
        raise InputError(
            f"{text!r} is no model; write svm, svm(C=10), svm:C=10 or lightgbm:LGBMClassifier."
        )
    spec = Spec(found["name"], {})
    for part in split_outside_brackets(found["bracketed"] or found["bare"] or "", ",:"):
        if not (setting := _SETTING.fullmatch(part)):
            raise InputError(f"In {text!r}, {part!r} must be a parameter and its value, as in C=1.")
        if setting[1] in spec.params:
            raise InputError(f"{text!r} sets {setting[1]} twice.")
        spec.params[setting[1]] = literal(setting[2])
    return spec if spec.is_imported else spec._replace(name=spec.name.lower())


def split_specs(given: Iterable[str]) -> list[str]:
    """The distinct models in lists such as "tree,svm:C=10,gamma=0.1", spelled as in a report."""
    texts: list[str] = []
    for part in (part for text in given for part in split_outside_brackets(text, ",")):
        if texts and _SETTING.fullmatch(part):
            texts[-1] += f",{part}"
        else:
            texts.append(part)
    names = []
    for text, (name, _) in zip(texts, map(parse_spec, texts), strict=True):
        names.append(name + text[len(name) :])
    return list(dict.fromkeys(names))


def split_outside_brackets(text: str, separators: str) -> list[str]:
    """Brackets and quotes hold a value together, such as the sizes of layers."""
    parts, depth = [""], 0
    for token in _TOKEN.findall(text):
        depth += (token in "([{") - (token in ")]}")
        if depth == 0 and token in separators:
            parts.append("")
        else:
            parts[-1] += token
    if depth:
        raise InputError(f"The brackets in {text!r} do not match.")
    return list(filter(None, map(str.strip, parts)))


def literal(text: str) -> Any:
    """A number, a word such as true or none, or a Python literal. All else is text."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError):
        return text
