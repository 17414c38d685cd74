"""The errors that a user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot give a trustworthy answer. The message names the cause and the remedy."""


class ConvergenceError(InputError):
    """A posterior that the data leave too loose to sample."""


@contextmanager
def concerning(subject: object) -> Iterator[None]:
    """Put `subject`, such as a file's name, in front of any input error raised inside."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(f"{subject}: "):
            raise
        raise type(error)(f"{subject}: {error}") from None
