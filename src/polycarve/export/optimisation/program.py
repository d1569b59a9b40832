"""A finished program, with a name for each variable and an objective."""

import textwrap
from dataclasses import dataclass
from functools import cached_property

from polycarve.export.identifiers import level_words, words
from polycarve.model.parts import Structure
from polycarve.model.text import format_level, format_name
from polycarve.reasons.milp.standard_form import InputKey, StandardForm, state_key
from polycarve.tables.schema import UNSEEN

_NOTE_WIDTH = 200  # some readers stop at 255 characters a line


@dataclass(frozen=True)
class NamedProgram:
    """What every format writes.

    Attributes
    ----------
    form : StandardForm
    outputs : dict
        The positions of the variables `prediction`, `lower` and `upper`, where there are such.
    costs : dict
        The objective's weights, by a variable's position.
    maximise : bool
    goal : str
        What is asked of the model, in words.
    """

    form: StandardForm
    outputs: dict[str, int]
    costs: dict[int, float]
    maximise: bool
    goal: str

    @cached_property
    def names(self) -> list[str]:
        """Each variable's name, in ASCII."""
        known, variables = input_names(self.form.net), self.form.variables
        names = [known[v.key] if v.key else f"v{index}" for index, v in enumerate(variables)]
        for name, index in self.outputs.items():
            names[index] = name
        return names

    @property
    def costs_to_minimise(self) -> dict[int, float]:
        """The objective for a format that cannot maximise."""
        return {i: 0.0 - cost for i, cost in self.costs.items()} if self.maximise else self.costs

    def notes(self) -> list[str]:
        """Return the lines of a comment that gives the goal, and each input's exact name."""
        notes = [f"{self.goal[0].upper()}{self.goal[1:]}."]
        pairs = zip(self.names, self.form.variables, strict=True)
        notes += [f"{name}: {_meaning(self.form.net, v.key)}" for name, v in pairs if v.key]
        return [line for note in notes for line in textwrap.wrap(note, _NOTE_WIDTH)]


def input_names(net: Structure) -> dict[InputKey, str]:
    """Return the name of each input that a program can have, by its role, column and level."""
    names = {state_key(j, code): f"is_{word}" for (j, code), word in level_words(net).items()}
    for j, word in enumerate(words([column.name for column in net.columns])):
        names[InputKey("missing", j)] = f"missing_{word}"
        if net.columns[j].kind == "number":
            names[InputKey("value", j)] = f"x_{word}"
        else:
            names[state_key(j, UNSEEN)] = f"other_{word}"
    return names


def _meaning(net: Structure, variable: InputKey) -> str:
    column = net.columns[variable.column]
    name = format_name(column.name)
    if variable.role == "value":
        return name
    if variable.role == "missing":
        return f"1 if {name} is missing"
    if variable.level == UNSEEN:
        return f"1 if {name} has a level that the model does not list"
    return f"1 if {name} = {format_level(column.levels[variable.level])}"
