"""Ask the Checker's model one small question."""

from collections.abc import Iterator

from maker_checker.core.findings import Value
from maker_checker.llm.asking import ask
from maker_checker.llm.prompting import Fence
from maker_checker.llm.question import ModelError, Question
from maker_checker.llm.settings import ModelSettings
from maker_checker.settings import PREFIX
from maker_checker.workflows.doctor.diagnosis import Diagnosis, Health

_PATIENCE_SECONDS = 60


class Greeting(Value):
    word: str


def examine_model(settings: ModelSettings) -> Iterator[Diagnosis]:
    if not settings.checker_model:
        yield Diagnosis("model", Health.OK, "None is set, so prose criteria are left to a person.")
        return
    fence = Fence()
    question = Question(fence.instructions("greeting"), fence.around("word", "ready"), Greeting)
    brief = settings.model_copy(update={"checker_seconds": min(settings.checker_seconds, _PATIENCE_SECONDS)})
    try:
        tokens = ask(question, brief).tokens
    except ModelError as error:
        remedy = (
            f"Check {PREFIX}CHECKER_MODEL, {PREFIX}CHECKER_BASE_URL and the key."
            f" For a model that cannot call tools, set {PREFIX}CHECKER_TOOLS=false."
        )
        yield Diagnosis("model", Health.FAILED, f"{error}\n{error.detail}", remedy)
    else:
        yield Diagnosis(
            "model", Health.OK, f"{settings.checker_model} answered in the right form, for {tokens} tokens."
        )
