"""The errors that users see: a place, a cause and a remedy, never a traceback."""


class DxbuildError(Exception):
    """Something failed for a reason that the user can mend. `status` is the command's exit status."""

    status = 1

    def __init__(
        self,
        message: str,
        *,
        remedy: str | None = None,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.remedy = remedy
        self.file = file
        self.line = line
        self.column = column


class UsageError(DxbuildError):
    """The command line is wrong."""

    status = 2


class ManifestError(DxbuildError):
    """The manifest, or a file imported into one, is wrong."""

    status = 2


class ToolchainError(DxbuildError):
    """No fit compiler library was found."""

    status = 2


class ContainerError(DxbuildError):
    """A container, or its YAML form, is malformed."""


def damaged(message: str) -> ContainerError:
    return ContainerError(message, remedy="the file is truncated or corrupt: build or copy it again")


def did_you_mean(name: str, known: "list[str]") -> str | None:
    """Return a remedy that names the nearest of `known`, or None if nothing is near."""
    import difflib

    by_folded = {candidate.casefold(): candidate for candidate in known}
    near = difflib.get_close_matches(name.casefold(), by_folded, n=1)
    return f"did you mean '{by_folded[near[0]]}'?" if near else None


def first_few(
    names: list[str] | tuple[str, ...], most: int = 4, separator: str = ", ", last: str = ""
) -> str:
    """Join up to `most` of `names`, and count the rest. `last` is another separator for before the count."""
    shown = separator.join(names[:most])
    return f"{shown}{last or separator}and {len(names) - most:,} more" if len(names) > most else shown
