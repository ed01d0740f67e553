"""The one exception that the command shows as a message instead of a traceback."""

from os import PathLike


class UserError(Exception):
    """A fault in the input or on the machine, which the user can mend."""

    def __init__(
        self, cause: str, file: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        self.cause = cause
        self.file = file
        self.line = line
        place = f"{file}:{line}: " if file and line else f"{file}: " if file else ""
        super().__init__(place + cause)
