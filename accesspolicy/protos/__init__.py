"""The messages that Namespace's clients send. `make protos` writes the `_pb2` files from the `.proto` files."""

from tenancy.errors import Invalid


def bad_field(path: str, problem: str) -> Invalid:
    return Invalid("invalid", f"{path}: {problem}.", field=path)
