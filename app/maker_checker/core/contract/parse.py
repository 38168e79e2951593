"""Read one contract file."""

from functools import partial

from maker_checker.core.contract import values
from maker_checker.core.contract.criteria import CRITERION_KEYS, read_criteria
from maker_checker.core.contract.document import Items, read_document
from maker_checker.core.contract.encoding import decode
from maker_checker.core.contract.model import CHECKS, Contract
from maker_checker.core.contract.settings import SETTINGS_KEYS, read_settings

MOST_ITERATIONS = 100
CONTRACT_KEYS = ("sprint", "criteria", "allow", "max_iterations", *SETTINGS_KEYS)

_HINTS = {
    **dict.fromkeys(CHECKS, "To change how a check counts, put it under `checks:`."),
    **dict.fromkeys(CRITERION_KEYS, "It belongs to a criterion: indent it under a `- ` item of `criteria:`."),
    "install": "Did you mean `setup`?",
    "name": "Did you mean `sprint`?",
    "test": "Did you mean `tests`? A criterion's `test` is indented under a `- ` item of `criteria:`.",
}


def parse_contract(content: bytes | str, path: str) -> Contract:
    """Raises `ContractError`, which locates each mistake in the file named `path`."""
    document = read_document(decode(content, path) if isinstance(content, bytes) else content, path)
    if isinstance(document, Items):
        raise document.error("A contract cannot start with a list.", "Put a line `criteria:` above it.")
    fields = values.Fields(document, "A contract", CONTRACT_KEYS, _HINTS)
    contract = Contract(
        sprint=fields.get("sprint", lambda node, key: " ".join(values.text(node, key).split()), None),
        criteria=fields.get("criteria", read_criteria, ()),
        allow=tuple(dict.fromkeys(fields.get_list("allow", values.glob))),
        max_iterations=fields.get(
            "max_iterations", partial(values.whole_number, lowest=1, highest=MOST_ITERATIONS), None
        ),
        settings=read_settings(fields),
    )
    fields.finish()
    return contract
