"""Find by trial which functions undo each other, as `parse` undoes `stringify`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from maker_checker.checks.edge_inputs.node.examples import Call, Input
from maker_checker.checks.edge_inputs.node.steps import Run
from maker_checker.languages.node.values import Returned, as_shown

_MOST_FUNCTIONS = 20
_MOST_SAMPLES = 4


def candidates(examples: Sequence[tuple[Input, Run]]) -> Iterator[Input]:
    """`g(f(x))` for a few calls `f(x)` that change `x`, and each other function `g`, if either runs changed code."""
    by_entry, reaching = defaultdict(list), set()
    for example, run in sorted(examples, key=lambda each: -len(each[0].code)):
        call, *later = example.calls
        if run.outcome.value and call.arguments and not (later or call.constructs or example.doubt):
            if run.outcome.value.shown != as_shown(call.arguments[0]):
                by_entry[example.case.entry].append(example)
            if run.reached:
                reaching.add(example.case.entry)
    entries = sorted(by_entry, key=lambda entry: (entry not in reaching, -len(by_entry[entry])))[:_MOST_FUNCTIONS]
    for entry in entries:
        samples = by_entry[entry][:: -(-len(by_entry[entry]) // _MOST_SAMPLES)]
        for other in (other for other in entries if other != entry and reaching & {entry, other}):
            inverse = Call(callee=by_entry[other][0].calls[0].callee, arguments=(Returned(call=0),))
            for sample in samples:
                yield replace(sample, calls=(*sample.calls, inverse), origin="hints", is_round_trip=True)


def of_inverses(tried: Sequence[tuple[Input, Run]]) -> list[tuple[Input, Run]]:
    """The candidates of those pairs of functions that gave back at least one sample."""

    def functions(trip: Input) -> tuple[object, ...]:
        return tuple(call.callee for call in trip.calls)

    holding = (trip for trip, run in tried if run.outcome.value and run.outcome.value.shown == trip.case.expected)
    inverses = set(map(functions, holding))
    return [(trip, run) for trip, run in tried if functions(trip) in inverses]
