"""DB-API's exceptions, and under them one for each of eider's error codes."""

import builtins


class Warning(builtins.UserWarning):
    """Something to know of a statement that succeeded, such as the rows that a load left out."""


class Error(Exception):
    """Any error of eider's. Its code is the one that the command line gives, or None for a misuse of this package."""

    __module__ = "eider"
    code: str | None = None

    def __init_subclass__(cls) -> None:
        if cls.__module__ == __name__:
            cls.__module__ = "eider"  # As a traceback should name it.


class InterfaceError(Error):
    """The connection or cursor is closed, has no result, or is used after a fork."""


class DatabaseError(Error):
    """An error of the engine's."""


class DataError(DatabaseError):
    """A value is wrong, or cannot be converted exactly."""


class OperationalError(DatabaseError):
    """Something outside the statement failed."""


class ProgrammingError(DatabaseError):
    """The statement is wrong."""


class InternalError(DatabaseError):
    """A fault in eider itself."""


class IntegrityError(DatabaseError):
    """A row broke NOT NULL or a primary key."""

    code = "constraint"


class NotSupportedError(DatabaseError):
    """eider cannot do exactly what was asked."""

    code = "unsupported"


class NotFoundError(ProgrammingError):
    """A table, column, snapshot, file or other object does not exist."""

    code = "not_found"


class AlreadyExistsError(ProgrammingError):
    """The name is taken."""

    code = "already_exists"


class SQLSyntaxError(ProgrammingError):
    """The statement could not be parsed."""

    code = "syntax"


class InvalidError(ProgrammingError, DataError):
    """A statement, value or option is wrong in another way."""

    code = "invalid"


class ConflictError(OperationalError):
    """Another commit changed the same data first. Nothing was committed, and the transaction can be run again."""

    code = "conflict"


class OutcomeUnknownError(OperationalError):
    """A commit was sent, and may or may not have been made. Look at the table before running it again."""

    code = "outcome_unknown"


class DeniedError(OperationalError):
    """The credentials are wrong, or lack a permission."""

    code = "denied"


class CorruptError(OperationalError):
    """One of a table's files is damaged."""

    code = "corrupt"


class StorageError(OperationalError):
    """A disk or the network failed."""

    code = "io"


class CanceledError(OperationalError):
    """The statement was interrupted. Nothing of it was committed."""

    code = "canceled"


_CODED: list[type[Error]] = [IntegrityError, NotSupportedError, *ProgrammingError.__subclasses__(), *OperationalError.__subclasses__()]


def error_for(code: str, message: str) -> Error:
    return next((kind for kind in _CODED if kind.code == code), InternalError)(message)
