"""Which key goes to a model's server, for the Checker and the Maker alike."""

from pydantic import Field, SecretStr

from maker_checker.settings import OperatorSettings


class VendorKeys(OperatorSettings):
    anthropic_api_key: SecretStr | None = Field(default=None, validation_alias="ANTHROPIC_API_KEY")
    openai_api_key: SecretStr | None = Field(default=None, validation_alias="OPENAI_API_KEY")

    def key_for(self, provider: str, own_key: SecretStr | None, base_url: str | None) -> str | None:
        """A vendor's own variable is never sent to another server."""
        of_vendor = self.anthropic_api_key if provider == "anthropic" else self.openai_api_key
        key = own_key or (None if base_url else of_vendor)
        return key.get_secret_value().strip() if key else None
