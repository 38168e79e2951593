"""The operator's settings for `serve` and `worker`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from maker_checker.settings import OperatorSettings


class ServiceSettings(OperatorSettings):
    concurrency: int = Field(default=3, ge=1)
    drain_seconds: float = Field(default=60, ge=0)
    knowledge_seconds: float = Field(default=10, ge=0)
    mirror_days: float = Field(default=30, gt=0)
    mirror_gb: float = Field(default=20, gt=0)
    log_level: Annotated[Literal["debug", "info", "warning", "error"], BeforeValidator(str.lower)] = "info"
