"""The formulas that take one case from its cells to its answers, wherever they are placed."""

from collections.abc import Mapping, Sequence

from polycarve.export.excel.lists import Lists
from polycarve.export.excel.spelling import read_cell, spell
from polycarve.export.formulas.outputs import number_outputs
from polycarve.export.formulas.writing import Cell, Formulas, Named, apply
from polycarve.export.lowering import lower
from polycarve.model.parts import Structure
from polycarve.tables.schema import UNSEEN

Places = Mapping[Cell | Named, str]  # the address of each step


class Working:
    """A net's formulas. Whatever else is asked of `formulas` becomes one of the steps too."""

    def __init__(self, net: Structure) -> None:
        self.net, self.formulas = net, Formulas(lower(net))
        self._rule = self.formulas.rule()
        self._label = self.formulas.label() if net.classes else None
        self._numbers = number_outputs(self.formulas)
        cells = list(enumerate(map(Cell, net.used_columns), 1))
        errors = [(apply("error", cell), float(k)) for k, cell in cells]
        unseen = [
            (apply("=", cell, float(UNSEEN)), float(k))
            for k, cell in cells
            if net.columns[cell.column].kind == "category"
        ]
        self._unreadable = self.formulas.first_of("first unreadable column", errors, 0.0)
        self._unseen = self.formulas.first_of("first unknown level", unseen, 0.0)

    @property
    def headings(self) -> list[str]:
        """The names of the answers."""
        return [*(["label"] if self._label else []), *self._numbers, "rule", "note"]

    @property
    def steps(self) -> list[Cell | Named]:
        """What each cell of the working holds: the encoded columns, and then the formulas."""
        return [*map(Cell, self.net.used_columns), *map(Named, self.formulas.defined)]

    def title(self, step: Cell | Named) -> str:
        """Say what a step is."""
        if isinstance(step, Named):
            return step.name
        return f"{self.net.columns[step.column].name} as a number"

    def write_steps(self, inputs: Sequence[str], places: Places, lists: Lists) -> list[str]:
        """Return the formula of each step. `inputs` refers to the cell of each used column."""
        columns = self.net.columns
        pairs = zip(self.net.used_columns, inputs, strict=True)
        encoded = [read_cell(columns[j], cell, *lists.lookups[j]) for j, cell in pairs]
        return encoded + [spell(part, places, columns) for part in self.formulas.defined.values()]

    def guarded(self, formula: str, places: Places) -> str:
        """Return a formula that is blank if any cell is unreadable."""
        return f'IF({places[self._unreadable]}>0,"",{formula})'

    def write_answers(self, places: Places, lists: Lists) -> list[str]:
        """Return the formula under each of `headings`."""
        answers = [f"INDEX({lists.classes},{places[self._label]}+1)"] if self._label else []
        answers += [places[number] for number in self._numbers.values()]
        rule, unreadable, unseen = (places[x] for x in (self._rule, self._unreadable, self._unseen))
        answers.append(rule if self.net.is_ordered else f"TRIM({rule})")
        warning = f'IF({unseen}>0,"Unknown level of "&INDEX({lists.names},{unseen}),"")'
        error = f'"Cannot find or read "&INDEX({lists.names},{unreadable})'
        note = f"IF({unreadable}>0,{error},{warning})"
        return [*(self.guarded(answer, places) for answer in answers), note]
