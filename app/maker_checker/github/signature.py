"""Tell whether a webhook came from GitHub."""

import hmac


def is_signed(body: bytes, header: str | None, secret: str) -> bool:
    """`header` is X-Hub-Signature-256. githubkit's own check also accepts SHA-1, and raises on non-ASCII text."""
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return bool(secret) and hmac.compare_digest(expected.encode(), (header or "").encode(errors="replace"))
