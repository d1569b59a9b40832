"""A net as one C source that computes in doubles, exactly as the evaluator does."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from polycarve.export import c_templates as templates
from polycarve.export.c_text import Names, comment, string, table
from polycarve.export.integer import QuantizedNet
from polycarve.export.nesting import Branch, nest, tested_planes
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import Condition, Term
from polycarve.model.text import format_condition, format_outcome, is_level_set
from polycarve.model.votes import check_points, softmax_factors, vote_table

_DEPTH = 100  # C99 promises 127 nested blocks


def to_c(model: Any, name: str = "m") -> str:
    """Write a model as one C99 source, valid C++ too, with no dependency.

    It exports `int m_predict(const double *row)`, whose result is an index into `classes_` and
    into `m_labels`; `m_predict_proba`; and `m_rule`, or with `vote`, `m_rules` and `m_points`.
    A row holds every training column in order: NaN for missing, a named constant for a level.

    Parameters
    ----------
    model : PolytopeNet, fitted estimator or QuantizedNet
        The result of `quantize` gives integer C, whose rows are `int16_t`.
    name : str
        The prefix of every identifier.

    Returns
    -------
    str

    Examples
    --------
    >>> import polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> "int oven_predict(const double *row);" in polycarve.to_c(net, "oven")
    True
    """
    if isinstance(model, QuantizedNet):
        return model.to_c(name)
    return _Source(as_net(model), name).write()


def _literal(number: float) -> str:
    return repr(float(number))


class _Source:
    def __init__(self, net: PolytopeNet, name: str) -> None:
        check_points(net, 2**30 - 1, "a C long")
        self.net, self.names = net, Names(net, name)
        self.branches = nest(net, _DEPTH)
        self.uses = Counter(tested_planes(self.branches))
        self.helpers: set[str] = set()

    def write(self) -> str:
        names, first = self.names, self.net.combine == "first"
        declared, labels = names.label_tables()
        planes = [self._plane(p) for p in sorted(self.uses) if self._is_long(p)]
        main = self._first() if first else self._vote()
        helpers = [
            names.fill(text) for word, text in templates.HELPERS.items() if word in self.helpers
        ]
        declarations = [
            names.fill(templates.DECLARATIONS),
            names.fill(templates.RULE if first else templates.RULES),
        ]
        declarations.append(f"/* Each class's own label. */\n{declared}")
        body = [names.fill(templates.GUARDS), *helpers, *planes, *main, labels]
        if names.levels:
            declarations.append(names.fill(templates.LEVEL_DECLARATION))
            body += self._level_lookup()
        title = f"A polycarve model of size {self.net.size}. It predicts exactly as in Python."
        return names.source(title, "#include <float.h>", "\n\n".join(declarations), body)

    def _is_long(self, p: int) -> bool:
        return len(self.net.planes[p].terms) > 1

    def _call(self, helper: str, *arguments: str) -> str:
        self.helpers.add(helper)
        return f"{self.names.name}_{helper}({', '.join(arguments)})"

    def _input(self, term: Term) -> str:
        cell = f"row[{self.names.columns[term.column]}]"
        if term.kind == "value":
            return self._call("filled", cell, _literal(self.net.columns[term.column].fill))
        if term.kind == "missing":
            return self._call("missing", cell)
        return self._call("is", cell, self.names.levels[term.column, term.level])

    def _product(self, term: Term) -> str:
        value = self._input(term)
        if abs(term.weight) == 1:
            return value if term.weight > 0 else f"-{value}"
        return self._call("times", _literal(term.weight), value)

    def _plane(self, p: int) -> str:
        plane = self.net.planes[p]
        if is_level_set(plane):
            lines = ["return " + "\n        || ".join(map(self._input, plane.terms)) + ";"]
        else:
            start, *rest = map(self._product, plane.terms)
            lines = [f"double sum = {start};", *(f"sum += {product};" for product in rest)]
            lines.append(f"return sum > {_literal(plane.threshold)};")
        head = f"static int {self.names.name}_plane{p + 1}(const double *row)"
        note = comment(format_condition(self.net, Condition(p)))
        return "\n".join([note, head, "{", *(f"    {line}" for line in lines), "}"])

    def _condition(self, condition: Condition) -> str:
        p, fires = condition
        plane = self.net.planes[p]
        if self._is_long(p):
            shared = self.uses[p] > 1
            test = f"plane{p + 1}" if shared else f"{self.names.name}_plane{p + 1}(row)"
        elif is_level_set(plane):
            test = self._input(plane.terms[0])
        elif plane.terms:  # one product of finite numbers is never NaN, so <= is the other side
            comparison = ">" if fires else "<="
            return f"{self._product(plane.terms[0])} {comparison} {_literal(plane.threshold)}"
        else:
            test = str(int(plane.threshold < 0))
        return test if fires else f"!{test}"

    def _statements(self, action: Callable[[int], list[str]]) -> str:
        """Write the tests, with each rule's action inside."""

        def write(body: int | tuple[Branch, ...], indent: str) -> Iterator[str]:
            if isinstance(body, int):
                yield from (indent + line for line in action(body))
                return
            for conditions, inner in body:
                if conditions:
                    test = f"\n{indent}    && ".join(map(self._condition, conditions))
                    yield f"{indent}if ({test}) {{"
                    yield from write(inner, indent + "    ")
                    yield f"{indent}}}"
                else:
                    yield from write(inner, indent)

        shared = [p for p, count in sorted(self.uses.items()) if count > 1 and self._is_long(p)]
        lines = [
            f"    const int plane{p + 1} = {self.names.name}_plane{p + 1}(row);" for p in shared
        ]
        if not any(self.net.planes[p].terms for p in self.uses):
            lines.append("    (void)row;")
        return "\n".join([*lines, *write(self.branches, "    ")])

    def _first(self) -> list[str]:
        net, names = self.net, self.names
        regions = (net.default, *net.regions)
        tests = self._statements(
            lambda r: [f"return {r}; {comment(format_outcome(net, regions[r]))}"]
        )
        classes = [names.classes[region.label] for region in regions]
        shares = map(_literal, net.rule_probabilities().ravel())
        return [
            table("static const short", f"{names.name}_rule_classes", classes),
            table("static const double", f"{names.name}_rule_probabilities", shares),
            names.fill(templates.FIRST, tests=tests),
        ]

    def _vote(self) -> list[str]:
        net, names, votes = self.net, self.names, vote_table(self.net)

        def add(r: int) -> list[str]:
            pairs = zip(names.classes, votes[r], strict=True)
            lines = [f"points[{constant}] += {vote};" for constant, vote in pairs if vote]
            return [*lines, f"if (fired) fired[{r - 1}] = 1;"]

        powers, priors = softmax_factors(net)
        tests = self._statements(add) + ("" if net.regions else "\n    (void)fired;")
        return [
            table("static const long", f"{names.name}_base", votes[0]),
            "/* What a lag of 1, 2, 4, ... points does to a class's odds. */\n"
            + table("static const double", f"{names.name}_decay", powers),
            table("static const double", f"{names.name}_prior", priors),
            names.fill(templates.VOTE, tests=tests),
        ]

    def _level_lookup(self) -> list[str]:
        columns, name = self.net.columns, self.names.name
        starts = [0]
        for column in columns:
            starts.append(starts[-1] + len(column.levels))
        texts = (string(str(level)) for column in columns for level in column.levels)
        return [
            table("static const char *const", f"{name}_level_texts", texts),
            table("static const long", f"{name}_level_starts", starts),
            self.names.fill(templates.LEVEL),
        ]
