"""Which key goes to a model's server, for the Checker and the Maker alike."""

from pydantic import Field, SecretStr

from maker_checker.core.model_choice import ModelChoice
from maker_checker.settings import OperatorSettings


class VendorKeys(OperatorSettings):
    anthropic_api_key: SecretStr | None = Field(default=None, validation_alias="ANTHROPIC_API_KEY")
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")

    def key_for(self, choice: ModelChoice, own_key: SecretStr | None) -> str | None:
        """A vendor's own variable is never sent to another server."""
        of_vendor = self.anthropic_api_key if choice.vendor == "anthropic" else self.openai_api_key
        key = own_key or (None if choice.base_url else of_vendor)
        return key.get_secret_value().strip() if key else None


def key_fault(choice: ModelChoice, key: str | None, prefix: str) -> str | None:
    """Why no request can be made with this key. `prefix` is what the names of the model's settings start with."""
    if not (key or choice.base_url):
        return f"The model `{choice.written}` needs a key. Set {choice.vendor.upper()}_API_KEY or {prefix}API_KEY."
    # An HTTP library would quote such a header in its error.
    if key and not (key.isascii() and key.isprintable()):
        return f"The key for `{choice.written}` has a line break or another character that no key has. Copy it again."
    return None
