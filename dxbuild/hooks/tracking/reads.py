"""Notice the files, folders, variables and programs that a plugin uses by itself, rather than through `read`.

Python's audit hook tells of files, folders and programs. It has no event for a test of existence or for a
variable, so those functions are replaced while a plugin runs.
"""

import os
import posixpath
import re
import shutil  # noqa: F401  (on import it asks what the real os.stat supports)
import sys
import threading
from collections.abc import Callable, Iterator, KeysView
from contextlib import contextmanager
from functools import cache, wraps
from types import FrameType
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from dxbuild.files.inputs import File
from dxbuild.files.tracked import EACH, ITSELF, TrackedFiles
from dxbuild.hooks.tracking.names import file_name, files_in_arguments, program_name

Found = dict[str, File | None]

_MOST_COMMON_READS = 64  # each step's record lists these, so they must not grow with the project
_WRITING = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_TRUNC
_NOT_FILES = ("/dev/", "/proc/", "/sys/", "\\\\.\\")
_NOT_IN_A_NAME = re.compile(r"[\0-\x1f\ud800-\udfff]")  # control characters, and bytes that are not text
# What these parts of the standard library open is their own affair.
_HOUSEKEEPING = re.compile(
    r"_frozen_importlib|importlib\.(_bootstrap|metadata)|(zipimport|linecache|tempfile|subprocess):|shutil:_?rmtree"
)
_VARIABLE_READERS = {"get", "getenv", "__contains__", "expandvars", "repl"}  # the last is within expandvars

_running: "Reads | None" = None
_threads: WeakSet[threading.Thread] = WeakSet()  # those that run plugins, or that plugins have started


class Reads:
    """What one loaded plugin has read by itself.

    A plugin may open a file for one step and keep its content for the next. So a read counts for every later
    step too. Once there are many, a record cannot list them all. Then `inputs_so_far` widens them to globs,
    while a worker counts them for one target, and loads the plugin again for the next.
    """

    def __init__(self, files: TrackedFiles) -> None:
        self.files = files
        self._new: Found = {}
        self._modules: Found = {}
        self._common: Found = {}
        self._by_target: dict[str, Found] = {}
        self._written: set[str] = set()  # the names that the plugin has changed, which are no inputs
        self.passed_over = set(files.passed_over)  # the paths of output folders and temporary ones

    @contextmanager
    def watching(self) -> Iterator[None]:
        global _running
        _install_audit_hook()
        outer, _running = _running, self
        _threads.add(threading.current_thread())
        _replace_functions(True)
        try:
            yield
        finally:
            _running = outer
            _replace_functions(outer is not None)

    def inputs_so_far(self) -> Found:
        """Return all that any call so far may rest on."""
        for name, file in self._new.items():
            if name in self._common or len(self._common) < _MOST_COMMON_READS:
                self._common[name] = file
            else:
                wider = _widened(name, file, len(self._common) >= 2 * _MOST_COMMON_READS)
                self._common.setdefault(wider, self.files.look(wider))
        self._new = {}
        return self._modules | self._common

    def inputs_of(self, target: str) -> Found:
        """Return what the calls for `target` may rest on. The calls since the last time were for it."""
        is_full = len(self._common) >= _MOST_COMMON_READS
        for name, file in self._new.items():
            if is_full and name not in self._common:
                self._by_target.setdefault(target, {})[name] = file
            else:
                self._common[name] = file
        self._new = {}
        return self._modules | self._common | self._by_target.get(target, {})

    def has_uncounted(self, target: str) -> bool:
        """Say whether the plugin has read something that would not count for `target`."""
        return any(other != target for other in self._by_target)

    def take_all(self) -> tuple[Found, Found]:
        """Return and forget the modules, and the other things, that have been read so far."""
        taken = self._modules, self._new
        self._modules, self._new = {}, {}
        return taken

    def names(self) -> list[str]:
        by_target = (name for own in self._by_target.values() for name in own)
        return [*self._modules, *self._common, *self._new, *by_target]

    def forget_new(self) -> None:
        self._new = {}

    def add_module(self, name: str, file: File | None) -> None:
        self._modules[name] = file and File(file.identity, file.digest)

    def add_scratch(self, folder: str) -> None:
        self.passed_over.add(os.path.abspath(folder))

    def add_name(self, name: str) -> None:
        if name not in self._written:
            self._new[name] = self.files.look(name)

    def add_path(self, path: Any, ending: str = "") -> None:
        """Count a file, or with an `ending` a folder: "/" for its listing, ITSELF for its being there."""
        if name := self._name_of(path):
            self.add_name(name + ending)

    def add_program(self, program: str, arguments: list[str], folder: str) -> None:
        self.add_name(program_name(program, folder, self.files.root))
        for path in files_in_arguments(arguments, folder):
            self.add_path(path)

    def mark_written(self, path: Any) -> None:
        if name := self._name_of(path):
            self.mark_name_written(name)
            self.mark_name_written(name + "/")
            self.mark_name_written(name + ITSELF)

    def mark_made(self, folder: Any, *_: Any) -> None:
        """That the folder exists is the plugin's own doing, but what others put in it is an input."""
        if name := self._name_of(folder):
            self.mark_name_written(name + ITSELF)

    def mark_name_written(self, name: str) -> None:
        self._written.add(name)
        self._new.pop(name, None)

    def _name_of(self, given: Any) -> str | None:
        """Return None for what cannot be an input: a descriptor, a device, a temporary file or an output."""
        if not isinstance(given, str | bytes | os.PathLike):
            return None
        path = os.path.abspath(os.fsdecode(given))
        if path.startswith(_NOT_FILES) and not path.startswith(self.files.root):
            return None
        if _NOT_IN_A_NAME.search(path):
            return None
        folder, inner = path, None
        while folder != inner:
            if folder in self.passed_over:
                return None
            folder, inner = os.path.dirname(folder), folder
        name = file_name(path, self.files.root)
        return None if "/.dxbuild" in f"/{name}" else name


def _widened(name: str, found: File | None, across_folders: bool) -> str:
    """Return a name for all files with the same ending in the same folder, or also in its neighbours."""
    folder, base = posixpath.split(name)
    parent, last = posixpath.split(folder)
    if name.endswith(ITSELF) or (not base and found is None):  # its parent's listing shows if it is there
        return f"{parent or '.'}/"
    if not base or base.startswith(".") or name.startswith("${"):  # no glob finds these
        return name
    if across_folders and last and not last.startswith("."):
        folder = posixpath.join(parent, "*")
    return EACH + posixpath.join(folder, "*" + posixpath.splitext(base)[1])


def package_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__", "")).partition(".")[0]


def _reads_now() -> Reads | None:
    """dxbuild's other threads go on with their own work while a plugin runs."""
    return _running if _running and threading.current_thread() in _threads else None


def _is_for_plugin(frame: FrameType | None) -> bool:
    """Say whether the code at `frame` is the plugin's, or the standard library's on the plugin's behalf."""
    while frame and package_of(frame) in sys.stdlib_module_names:
        if _HOUSEKEEPING.match(f"{frame.f_globals['__name__']}:{frame.f_code.co_name}"):
            return False
        frame = frame.f_back
    return frame is None or package_of(frame) != "dxbuild"


# Audit events. Each handler takes the event's arguments, as Python's manual lists them.


def _opened(reads: Reads, path: Any, mode: Any, flags: int) -> None:
    if flags & _WRITING:
        reads.mark_written(path)
    else:
        reads.add_path(path)


def _listed(reads: Reads, path: Any) -> None:
    reads.add_path("." if path is None else path, "/")


def _changed(reads: Reads, path: Any, *_: Any) -> None:
    reads.mark_written(path)


def _renamed(reads: Reads, source: Any, destination: Any, *_: Any) -> None:
    reads.mark_written(source)
    reads.mark_written(destination)


def _set_variable(reads: Reads, key: str | bytes, *_: Any) -> None:
    reads.mark_name_written(f"${{{os.fsdecode(key)}}}")


def _started_program(reads: Reads, program: Any, command: Any, folder: Any, _: Any) -> None:
    if isinstance(command, str):  # Windows has one line for all arguments
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', command)]
    else:
        words = [os.fsdecode(word) for word in command]
    if words:
        start = os.path.abspath(os.fsdecode(folder or "."))
        reads.add_program(os.fsdecode(program or words[0]), words[1:], start)


_OF_THE_PLUGIN: dict[str, Callable[..., None]] = {
    "open": _opened,
    "sqlite3.connect": Reads.add_path,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "os.mkdir": Reads.mark_made,
    "os.remove": _changed,
    "os.rename": _renamed,
    "os.putenv": _set_variable,
}
_OF_ANY_CALLER: dict[str, Callable[..., None]] = {
    "tempfile.mkdtemp": Reads.add_scratch,
    "tempfile.mkstemp": Reads.mark_written,
}


@cache
def _install_audit_hook() -> None:
    """It cannot be removed, so it is installed only once a plugin needs it, and must be quick."""
    events = {*_OF_THE_PLUGIN, *_OF_ANY_CALLER, "subprocess.Popen"}

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in events or not (reads := _reads_now()):
            return
        frame: FrameType | None = sys._getframe(1)
        if event in _OF_ANY_CALLER:
            _OF_ANY_CALLER[event](reads, *arguments)
        elif event == "subprocess.Popen":
            while frame and package_of(frame) == "subprocess":
                frame = frame.f_back
            if _is_for_plugin(frame):
                _started_program(reads, *arguments)
        elif _is_for_plugin(frame):
            _OF_THE_PLUGIN[event](reads, *arguments)

    sys.addaudithook(hear)


# What has no audit event.


def _noticing(test: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function that asks about a path."""

    @wraps(test)
    def noticing(*arguments: Any, **keywords: Any) -> Any:
        reads = _reads_now()
        if reads and arguments and keywords.get("dir_fd") is None and _is_for_plugin(sys._getframe(1)):
            path = arguments[0]
            if not os.path.isdir(path):
                reads.add_path(path)
            if not os.path.isfile(path):
                reads.add_path(path, ITSELF)
        return test(*arguments, **keywords)

    return noticing


if TYPE_CHECKING:
    _Environment = os._Environ[str]
else:
    _Environment = type(os.environ)


class _NoticingEnvironment(_Environment):
    """The class of `os.environ` while a plugin runs. A copy, as for a child process, reads no variable."""

    _copying: tuple[int, int] | None = None

    def keys(self) -> KeysView[str]:
        # dict(os.environ) asks for the keys, and then for each value, within one instruction.
        frame = sys._getframe(1)
        self._copying = id(frame.f_code), frame.f_lasti
        return super().keys()

    def __getitem__(self, key: str) -> str:
        frame = sys._getframe(1)
        while frame.f_back and frame.f_code.co_name in _VARIABLE_READERS and _is_standard(frame):
            frame = frame.f_back
        is_asked = not _is_standard(frame) and package_of(frame) != "dxbuild"
        is_copied = self._copying == (id(frame.f_code), frame.f_lasti)
        # Workers have an LC_ALL of their own.
        if is_asked and not is_copied and key != "LC_ALL" and (reads := _reads_now()):
            reads.add_name(f"${{{key}}}")
        return super().__getitem__(key)


def _is_standard(frame: FrameType) -> bool:
    return package_of(frame) in sys.stdlib_module_names


def _adopting(start: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `Thread.start`, so that a plugin's threads count as the plugin."""

    @wraps(start)
    def adopting(thread: threading.Thread) -> Any:
        if _reads_now():
            _threads.add(thread)
        return start(thread)

    return adopting


_REPLACEMENTS = [
    (owner, name, getattr(owner, name), wrap(getattr(owner, name)))
    for owner, name, wrap in [
        (os, "stat", _noticing),
        (os, "access", _noticing),
        (os.path, "exists", _noticing),
        (os.path, "lexists", _noticing),
        (os.path, "isfile", _noticing),
        (os.path, "isdir", _noticing),
        (threading.Thread, "start", _adopting),
    ]
]


def _replace_functions(on: bool) -> None:
    os.environ.__class__ = _NoticingEnvironment if on else _Environment
    for owner, name, plain, replacement in _REPLACEMENTS:
        setattr(owner, name, replacement if on else plain)
