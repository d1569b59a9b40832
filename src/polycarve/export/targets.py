"""The list of export targets. Adding one takes a module with a `Target`, and a line here."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import Any, NamedTuple

from polycarve.errors import PolycarveError, check_choice
from polycarve.export.comparison import Check
from polycarve.export.sql.dialects import DIALECTS
from polycarve.model.net import as_net


@dataclass(frozen=True)
class Target:
    """How to write a format, and how to check it on its real engine.

    Attributes
    ----------
    write : callable
        `write(net, **options)` returns the file, as text or bytes.
    check : callable
        `check(net, X, **options)` writes the export, runs it on a table, and returns a `Check`.
    options, check_options : tuple of str
        The keywords that both take, and those that only `check` takes.
    describe : callable, optional
        `describe(net, **options)` returns a note for the shell to print, or "".
    is_named_as_file : bool
        Whether its `name` must be that of its file, which the shell then takes as the default.
    """

    write: Callable[..., str | bytes]
    check: Callable[..., Check]
    options: tuple[str, ...] = ()
    check_options: tuple[str, ...] = ()
    describe: Callable[..., str] | None = None
    is_named_as_file: bool = False


class Entry(NamedTuple):
    """Where a target lives in `polycarve.export`, and the endings of its files.

    The attribute is a `Target`, or a function that makes one from its name.
    """

    module: str
    suffixes: str  # separated by spaces
    attribute: str = "TARGET"


# A module is imported only when its target is asked for. Of those with one suffix, the first is
# the default.
TARGETS = {
    **dict.fromkeys(DIALECTS, Entry("sql.checking", ".sql", "target")),
    "onnx": Entry("onnx.runtime", ".onnx"),
    "lp": Entry("optimisation.target", ".lp", "target"),
    "mps": Entry("optimisation.target", ".mps", "target"),
    "c": Entry("c.targets", ".c", "DOUBLES"),
    "c-int": Entry("c.targets", ".c", "INTEGERS"),
    "python": Entry("languages.python", ".py"),
    "javascript": Entry("languages.javascript", ".mjs .js"),
    "java": Entry("languages.java", ".java"),
    "excel": Entry("excel.check", ".xlsx"),
    "pmml": Entry("pmml.check", ".pmml"),
}


def find_target(name: str) -> Target:
    """Return the target that `polycarve export --to` knows by this name."""
    check_choice("export target", name, TARGETS)
    entry = TARGETS[name]
    found = getattr(import_module(f"polycarve.export.{entry.module}"), entry.attribute)
    return found if isinstance(found, Target) else found(name)


def _refuse_others(to: str, given: dict[str, Any], known: tuple[str, ...]) -> None:
    if unknown := sorted(given.keys() - set(known)):
        offer = f"It takes {', '.join(known)}." if known else "Leave it out."
        raise PolycarveError(f"The target {to!r} has no option {unknown[0]!r}. {offer}")


def export_model(model: Any, to: str, **options: Any) -> str | bytes:
    """Write a model in any format that `polycarve export --to` knows.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    to : str
        Such as "python", "java" or "postgres".
    **options
        Those of the format's own function, such as `name` or `output`.

    Returns
    -------
    str or bytes
        The content of the file.
    """
    target = find_target(to)
    _refuse_others(to, options, target.options)
    return target.write(as_net(model), **options)


def check_export(model: Any, X: Any, to: str, **options: Any) -> Check:
    """Run what `export_model` writes on its real engine, and compare it with the model on `X`."""
    target = find_target(to)
    _refuse_others(to, options, target.options + target.check_options)
    return target.check(as_net(model), X, **options)
