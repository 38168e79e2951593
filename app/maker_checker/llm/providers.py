"""A client for the operator's model. It is always given its address, or it would take one from the environment."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager

from pydantic_ai.models import Model

from maker_checker.llm.settings import ModelSettings

_NO_KEY = "not-needed"
"""Given none, a client would send the environment's key for its vendor to whatever server it talks to."""


def open_model(settings: ModelSettings) -> AbstractAsyncContextManager[Model]:
    return _anthropic(settings) if settings.choice.provider == "anthropic" else _openai(settings)


@asynccontextmanager
async def _anthropic(settings: ModelSettings) -> AsyncIterator[Model]:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    # This client adds `/v1` itself, where OpenAI's expects it in the address.
    url = settings.choice.url.removesuffix("/v1")
    async with AsyncAnthropic(
        api_key=settings.key or _NO_KEY, base_url=url, timeout=settings.checker_seconds
    ) as client:
        # Each turn sends the diff again, which costs a fraction once it is cached.
        caching = AnthropicModelSettings(anthropic_cache_messages=True)
        yield AnthropicModel(settings.model_id, provider=AnthropicProvider(anthropic_client=client), settings=caching)


@asynccontextmanager
async def _openai(settings: ModelSettings) -> AsyncIterator[Model]:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    kind = OpenAIResponsesModel if settings.choice.provider == "openai" else OpenAIChatModel
    url = settings.choice.url
    async with AsyncOpenAI(api_key=settings.key or _NO_KEY, base_url=url, timeout=settings.checker_seconds) as client:
        yield kind(settings.model_id, provider=OpenAIProvider(openai_client=client))
