"""The formulas that take one case from its cells to its answers, wherever they are placed."""

from collections.abc import Mapping, Sequence

from polycarve.export.comparison import Output, outputs_of
from polycarve.export.excel.lists import Lists
from polycarve.export.excel.spelling import read_cell, spell
from polycarve.export.formulas.flat import FlatFormulas
from polycarve.export.formulas.nodes import Case, Reference, apply
from polycarve.export.formulas.writing import Formulas
from polycarve.export.lowering import lower
from polycarve.model.parts import Structure
from polycarve.tables.schema import UNSEEN

Places = Mapping[Reference, str]  # the address of each step


class Working:
    """A net's formulas. Whatever else `flat` is asked to define becomes one of the steps too.

    Attributes
    ----------
    outputs : dict of Output to Reference
    headings : list of str
        Of the outputs, and then of a note.
    """

    def __init__(self, net: Structure) -> None:
        self.net, self.formulas = net, Formulas(lower(net))
        cells = {j: Reference(f"{net.columns[j].name} as a number") for j in net.used_columns}
        self._levels = {cells[j] for j in cells if net.columns[j].kind == "category"}
        self.flat = FlatFormulas(self.formulas.program, cells)
        self.outputs: dict[Output, Reference] = {}
        for output in sorted(outputs_of(net), key=lambda output: output.field == "rule"):
            formula = self.formulas.output(output, range(len(net.classes)))
            self.outputs[output] = self.flat.define(output.numbered, formula)
        self.headings = [*(output.name(net) for output in self.outputs), "note"]
        numbered = list(enumerate(cells.values(), 1))
        errors = [(apply("iserror", cell), k) for k, cell in numbered]
        unseen = [(apply("=", cell, UNSEEN), k) for k, cell in numbered if cell in self._levels]
        self._unreadable = self.flat.define("first unreadable column", Case(errors, 0))
        self._unseen = self.flat.define("first unknown level", Case(unseen, 0))

    @property
    def steps(self) -> list[Reference]:
        """What each cell of the working holds: the encoded columns, and then the formulas."""
        return [*self.flat.cells.values(), *self.flat.defined]

    def write_steps(self, inputs: Sequence[str], places: Places, lists: Lists) -> list[str]:
        """Return the formula of each step. `inputs` refers to the cell of each used column."""
        pairs = zip(self.net.used_columns, inputs, strict=True)
        encoded = [read_cell(self.net.columns[j], cell, *lists.lookups[j]) for j, cell in pairs]
        return encoded + [spell(part, places, self._levels) for part in self.flat.defined.values()]

    def guarded(self, formula: str, places: Places) -> str:
        """Return a formula that is blank if any cell is unreadable."""
        return f'IF({places[self._unreadable]}>0,"",{formula})'

    def write_answers(self, places: Places, lists: Lists) -> list[str]:
        """Return the formula under each of `headings`."""
        answers = [
            f"INDEX({lists.classes},{places[own]}+1)" if output.field == "label" else places[own]
            for output, own in self.outputs.items()
        ]
        unreadable, unseen = places[self._unreadable], places[self._unseen]
        warning = f'IF({unseen}>0,"Unknown level of "&INDEX({lists.names},{unseen}),"")'
        error = f'"Cannot find or read "&INDEX({lists.names},{unreadable})'
        note = f"IF({unreadable}>0,{error},{warning})"
        return [*(self.guarded(answer, places) for answer in answers), note]
