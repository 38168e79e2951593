"""Which checks each language has."""

from collections.abc import Mapping

from maker_checker.core.languages.python import criteria as python_criteria
from maker_checker.core.languages.registry import OTHER
from maker_checker.workflows.checks.api import check_api
from maker_checker.workflows.checks.coverage import check_coverage
from maker_checker.workflows.checks.doctests import check_doctests
from maker_checker.workflows.checks.edge_inputs import check_edge_inputs
from maker_checker.workflows.checks.imports import check_imports
from maker_checker.workflows.checks.lint import check_lint
from maker_checker.workflows.checks.node import NODE
from maker_checker.workflows.checks.package import check_package
from maker_checker.workflows.checks.support import Support
from maker_checker.workflows.checks.tampering import check_python_tampering
from maker_checker.workflows.checks.tests import check_tests
from maker_checker.workflows.checks.types import check_contract_types, check_python_types

SUPPORT: Mapping[str, Support] = {
    "python": Support(
        {
            "tests": check_tests,
            "edge_inputs": check_edge_inputs,
            "coverage": check_coverage,
            "package": check_package,
            "types": check_python_types,
            "tampering": check_python_tampering,
            "doctests": check_doctests,
            "api": check_api,
            "imports": check_imports,
            "lint": check_lint,
        },
        python_criteria.lookup_facts,
    ),
    "node": NODE,
    OTHER: Support({"tests": check_tests, "types": check_contract_types}),
}
