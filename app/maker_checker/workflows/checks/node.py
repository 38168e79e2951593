from maker_checker.workflows.checks.support import Support
from maker_checker.workflows.checks.tests import check_tests

NODE = Support({"tests": check_tests})
