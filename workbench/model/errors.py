"""The failures that a user is told about in one message, each with its exit code."""


class WorkbenchError(Exception):
    """Wrong usage or input. The message names the cause and the remedy."""

    exit_code = 2


class CannotDecide(WorkbenchError):
    exit_code = 3


class Incomplete(WorkbenchError):
    """The work stopped early. What was done is stored, and the same command resumes it."""

    exit_code = 4


class Unforeseen(WorkbenchError):
    """A fault of the workbench itself. It says nothing about the judge or the app."""

    exit_code = 5
