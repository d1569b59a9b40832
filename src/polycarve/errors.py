"""The errors that polycarve raises on purpose."""

import shlex
import sys
from collections.abc import Collection, Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class PolycarveError(ValueError):
    """Bad input. The message names the cause and the remedy."""


class MissingExtraError(PolycarveError, ImportError):
    """An optional dependency is not installed."""


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install its extra."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"This needs {module.partition('.')[0]}, which is not installed. "
            f"It comes with the extra polycarve[{extra}]. To add that, run: {_install(extra)}"
        ) from error


def _install(extra: str) -> str:
    """Name the extra's own packages: on PyPI, the name polycarve is not this project's."""
    from importlib.metadata import requires

    needs = (line.partition(";") for line in requires("polycarve") or ())
    packages = [package for package, _, marker in needs if f"extra == {extra!r}" in marker]
    return shlex.join([sys.executable, "-m", "pip", "install", *packages])


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    """Refuse a word that is not one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise PolycarveError(f"There is no {name} {value!r}. {suggest(value, choices)}")


def suggest(word: object, choices: Iterable[object]) -> str:
    """Return a sentence that offers the nearest choice, or lists the first few."""
    known = {str(choice).casefold(): choice for choice in choices}
    if near := get_close_matches(str(word).casefold(), known, n=1):
        return f"Did you mean {known[near[0]]!r}?"
    shown = ", ".join(map(repr, list(known.values())[:12]))
    return f"Choose from {shown}{', ...' if len(known) > 12 else ''}."
