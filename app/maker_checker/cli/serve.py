def serve() -> None:
    raise NotImplementedError


def worker() -> None:
    raise NotImplementedError
