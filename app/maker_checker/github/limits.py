"""GitHub's limits on size. It documents some in characters but enforces them in bytes."""

OUTPUT_BYTES = 65_535
COMMENT_BYTES = 65_000
ANNOTATION_MESSAGE_BYTES = 64_000
TITLE_BYTES = 255
ANNOTATIONS_PER_REQUEST = 50

_ELLIPSIS = "…"


def fit(text: str, limit: int) -> str:
    """The last resort, so that a verdict is never refused for its length or for a character that JSON cannot carry."""
    encoded = text.replace("\0", "").encode(errors="replace")
    if len(encoded) <= limit:
        return encoded.decode()
    return encoded[: limit - len(_ELLIPSIS.encode())].decode(errors="ignore") + _ELLIPSIS
