"""The exceptions, by whose fault they are. Each stands for an exit code of the program."""

from __future__ import annotations

from typing import Any


class Error(Exception):
    """The base of all that this package raises."""


class InputError(Error, ValueError):
    """A job, an option or a corpus is wrong."""


class MachineError(Error):
    """The machine lacks something, such as a GPU or the program itself."""


class InternalError(Error):
    """A fault in warpsmith itself."""


class RejectedError(Error):
    """A kernel was rejected, or an entry has no result. `document` has the results of the other entries."""

    def __init__(self, message: str, document: dict[str, Any]) -> None:
        super().__init__(message)
        self.document = document
