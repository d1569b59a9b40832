"""From a graph's inputs to its outputs: planes, rules, points and the answer."""

from collections.abc import Sequence

import numpy as np

from polycarve.export.lowering import Hinge, Operand, Product, Program
from polycarve.export.onnx.graph import Chain, Graph, Tensor, column_of
from polycarve.export.onnx.inputs import read_inputs


def write_answers(
    graph: Graph, program: Program, cells: str, position: Sequence[int]
) -> dict[str, Tensor]:
    """Add the operators of every output but the label, and return the outputs by name."""
    writer = _NetWriter(graph, program, cells, position)
    if not program.is_ordered:
        applies = writer.holding_rules()
        fired = graph.lines(graph.cast(applies, bool), range(1, len(program.results)))
        rule = Tensor(graph.node("Transpose", fired), bool, ["rows", len(program.results) - 1])
        return {"rule": rule} | writer.from_points(applies)
    deciding = writer.deciding_rule()
    outputs = {"rule": Tensor(deciding, np.int64, ["rows"])}
    if program.answer == "label":
        return outputs | writer.from_rule(deciding)
    applies = graph.node("Equal", deciding, np.arange(len(program.results))[:, None])
    return outputs | writer.from_points(applies)


def _exact_type(bound: float) -> type:
    """Return the narrowest float that holds every whole number up to twice the bound."""
    return np.float32 if bound < 2**23 else np.float64


class _NetWriter:
    def __init__(self, graph: Graph, program: Program, cells: str, position: Sequence[int]) -> None:
        self.graph, self.program, self.net = graph, program, program.net
        plain = [x for x in program.inputs if not isinstance(x, Hinge)]
        self.inputs, order = read_inputs(graph, cells, position, plain)
        self.line: dict[Operand, int] = {x: k for k, x in enumerate(order)}
        self.plane_line = {p: k for k, p in enumerate(program.planes)}
        chains = [self._chain(0.0, plane.products) for plane in program.planes.values()]
        self.plane_sums = graph.sums(self.inputs, chains or [Chain(0.0, ())])
        if hinges := [x for x in program.inputs if isinstance(x, Hinge)]:
            self.inputs = graph.stack([self.inputs, self._hinges(hinges)])
            self.line |= {hinge: k for k, hinge in enumerate(hinges, len(order))}

    def _chain(self, constant: float, products: Sequence[Product]) -> Chain:
        return Chain(constant, [(weight, self.line[operand]) for weight, operand in products])

    def _hinges(self, hinges: Sequence[Hinge]) -> str:
        graph = self.graph
        sums = graph.lines(self.plane_sums, [self.plane_line[hinge.plane] for hinge in hinges])
        past = graph.by_line("Add", sums, [-self.program.planes[h.plane].threshold for h in hinges])
        signed = graph.by_line("Mul", past, [1.0 if hinge.above else -1.0 for hinge in hinges])
        return graph.node("Max", signed, np.array(0.0))

    def _misses(self) -> tuple[np.ndarray, str, np.ndarray]:
        """Return A, `fires` and b, where `A @ fires + b` counts each rule's failed conditions."""
        thresholds = [plane.threshold for plane in self.program.planes.values()] or [0.0]
        fires = self.graph.node("Greater", self.plane_sums, column_of(thresholds))
        count = len(self.program.results)
        A, b = np.zeros((count, len(thresholds))), np.zeros((count, 1))
        for rule, region in enumerate(self.net.regions, 1):
            for p, side in region.conditions:
                A[rule, self.plane_line[p]] += -1 if side else 1
                b[rule] += side
        return A, fires, b

    def holding_rules(self) -> str:
        """Return 1 where a rule holds and 0 elsewhere, a line for each rule from 0."""
        A, fires, b = self._misses()
        return self.graph.node("Relu", self.graph.affine(-A, fires, 1 - b, np.float32))

    def deciding_rule(self) -> str:
        """Return the number of the first rule with no failed condition, shape (rows,)."""
        graph, count = self.graph, len(self.program.results)
        A, fires, b = self._misses()
        rank = np.roll(np.arange(count), 1)[:, None]  # the default comes last
        dtype = _exact_type(count * (np.abs(A).sum(axis=1).max() + b.max() + 1))
        keys = graph.affine(A * count, fires, b * count + rank, dtype)
        best = graph.cast(graph.node("ReduceMin", keys, axes=[0], keepdims=0), np.int64)
        return graph.node("Gather", np.roll(np.arange(count), -1), best)

    def from_rule(self, deciding: str) -> dict[str, Tensor]:
        """Look up the answers of rules that give labels."""
        results, points = self.program.results, self.program.rule_points
        tables = {
            "index": np.array([result.label for result in results], np.int64),
            "probabilities": np.array([result.probabilities for result in results]),
            "score": self.net.lead(points) if len(self.net.classes) == 2 else points,
        }
        return {
            word: Tensor(
                self.graph.node("Gather", own, deciding), own.dtype, ["rows", *own.shape[1:]]
            )
            for word, own in tables.items()
        }

    def _points(self, applies: str) -> str:
        """Return each output's points, a line each, from where each rule applies."""
        graph, program = self.graph, self.program
        gates = graph.cast(applies, np.float64)
        chains: list[Chain] = []  # of the totals that have products; their lines follow the gates
        rules = []
        shares: list[list[tuple[float, int]]] = [[] for _ in range(self.net.n_outputs)]
        for rule, result in enumerate(program.results):
            for output, constant, products in result.totals:
                line = len(program.results) + len(chains)
                shares[output].append((1.0, line) if products else (constant, rule))
                if products:
                    chains.append(self._chain(constant, products))
                    rules.append(rule)
        if chains:
            gated = graph.node("Mul", graph.sums(self.inputs, chains), graph.lines(gates, rules))
            gates = graph.stack([gates, gated])
        if not (program.is_ordered or self.net.adds_exactly):
            return graph.sums(gates, [Chain(0.0, own) for own in shares])
        A = np.zeros((len(shares), len(program.results) + len(chains)))
        for weights, own in zip(A, shares, strict=True):
            weights[[line for _, line in own]] = [weight for weight, _ in own]
        return graph.node("Gemm", A, gates)

    def from_points(self, applies: str) -> dict[str, Tensor]:
        """Add up the points, and derive the answers from them."""
        graph, net, points = self.graph, self.net, self._points(applies)

        def own(output: int) -> str:
            return graph.node("Gather", points, np.array(output))

        if self.program.answer == "value":
            return {"value": Tensor(own(0), np.float64, ["rows"])}
        shape = ["rows", len(net.classes)]
        if self.program.answer == "margin":
            lead = graph.node("Sub", own(net.positive), own(1 - net.positive))
            wins = graph.cast(graph.node("Greater", lead, np.array(float(net.cutoff))), np.int64)
            index = graph.node("Gather", np.array([1 - net.positive, net.positive]), wins)
            score = Tensor(lead, np.float64, ["rows"])
        else:
            index = graph.node("ArgMax", graph.node("Transpose", points), axis=1, keepdims=0)
            score = Tensor(graph.node("Transpose", points), np.float64, shape)
        lag = graph.node("Sub", points, graph.node("ReduceMax", points, axes=[0]))
        scaled = graph.by_line("Mul", lag, [net.point_scale] * len(net.classes))
        powers = graph.node("Transpose", graph.by_line("Add", scaled, self.program.offsets))
        return {
            "index": Tensor(index, np.int64, ["rows"]),
            "score": score,
            "probabilities": Tensor(graph.node("Softmax", powers, axis=1), np.float64, shape),
        }
