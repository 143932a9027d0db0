"""What a build did, as data. `--json` prints exactly this. Paths are relative to the manifest."""

from msgspec import Struct, field

from dxbuild.errors import DxbuildError


class Counts(Struct):
    """How the steps that were asked for ended."""

    compiled: int = 0  # times that DXC compiled
    linked: int = 0
    cached: int = 0  # steps that succeeded with no compile or link
    failed: int = 0
    skipped: int = 0  # steps that did not run, because of a failure


class Output(Struct, gc=False, omit_defaults=True):
    """One shader that is up to date."""

    target: str
    variant: dict[str, str]
    path: str
    changed: bool
    format: str
    method: str | None = None  # of a link: "linker" or "source"


class Message(Struct):
    """A warning or an error. One that many steps gave appears once."""

    severity: str
    file: str | None
    line: int | None
    column: int | None
    message: str
    detail: str = ""  # a source excerpt, or lines of explanation
    remedy: str | None = None
    notes: "list[Message]" = []
    step: str | None = None  # the first target and variant that gave it
    count: int = 1  # how many steps gave it

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for messages that say the same, whichever steps gave them."""
        return self.severity, self.file, self.line, self.column, self.message, self.detail, self.remedy

    @classmethod
    def of(cls, error: DxbuildError) -> "Message":
        return cls("error", error.file, error.line, error.column, error.message, remedy=error.remedy)


class Report(Struct):
    """One build."""

    ok: bool
    counts: Counts = field(default_factory=Counts)
    outputs: list[Output] = []
    diagnostics: list[Message] = []
    written: list[str] = []  # files other than `outputs` that changed: PDBs, link maps, plugins' files
    removed: list[str] = []
