"""One loaded plugin. Each has a pluggy manager of its own, so that every call and error has its name."""

import hashlib
import inspect
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

import msgspec
import pluggy

from dxbuild.errors import DxbuildError, ManifestError, did_you_mean
from dxbuild.files.inputs import File
from dxbuild.hooks import loading, specs
from dxbuild.project.model import PluginSettings

_HOOKS = [name for name in vars(specs) if name.startswith("dxbuild_")]


class Plugin:
    def __init__(
        self, settings: PluginSettings, tree: loading.Tree, code: loading.Code | None = None
    ) -> None:
        """Load the plugin that `settings` names, unless its `code` is given."""
        self.name = settings.name
        self.targets = settings.targets
        self.options: Any = settings.options
        self._manager = pluggy.PluginManager("dxbuild")
        self._manager.add_hookspecs(specs)
        try:
            with redirect_stdout(sys.stderr):
                self.code = code or loading.load(settings, tree)
        except ManifestError:
            raise
        except (Exception, SystemExit) as error:
            raise self._load_error(error, settings, tree) from None
        self._paths = {file.identity for file in map(tree.look, self.code.files) if file}
        # Taken first, because a plugin may keep its own things in `options`.
        self.fingerprint = _fingerprint(self.code.digests, repr(settings.options))
        self.files = list(self.code.files)  # all that the fingerprint rests on
        try:
            self._set_up(settings)
        except ManifestError as error:
            raise error if error.file else settings.place.error(error.message, error.remedy) from None

    def call(self, hook: str, failure: type[DxbuildError] = DxbuildError, /, **arguments: Any) -> Any:
        """Call a hook. Whatever it raises becomes a `failure` under this plugin's name."""
        if hook not in self.hooks:
            return None
        with self._running(failure):
            return getattr(self._manager.hook, hook)(options=self.options, **arguments)

    def may_remember(self, tables: str, globs: dict[str, list[str]], read: dict[str, File | None]) -> None:
        """What a plugin saw while it configured the project can decide what its later hooks do."""
        digests = {name: file and file.digest for name, file in read.items()}
        self.fingerprint = _fingerprint(self.fingerprint, tables, ascii([globs, digests]))
        self.files += read

    def _set_up(self, settings: PluginSettings) -> None:
        with self._running(ManifestError):
            for name in dir(self.code.plugin):
                self._check_hook(name)
            self._manager.register(self.code.plugin, self.name)
        self.hooks = {name for name in _HOOKS if getattr(self._manager.hook, name).get_hookimpls()}
        if not self.hooks:
            raise ManifestError(
                f"plugin '{self.name}' has no hooks", remedy="mark them with @dxbuild.hookimpl"
            )
        if "dxbuild_options" in self.hooks:
            from dxbuild.hooks.options import checked_options

            declared = self.call("dxbuild_options", ManifestError)
            with self._running(ManifestError, unless=ManifestError):
                self.options = checked_options(declared, settings)

    @contextmanager
    def _running(
        self, failure: type[DxbuildError], unless: type[Exception] | tuple[()] = ()
    ) -> Iterator[None]:
        try:
            # Standard output is for --json.
            with redirect_stdout(sys.stderr), self.code.surroundings():
                yield
        except unless:
            raise
        except DxbuildError as error:
            file, line = error.file and os.fspath(error.file), error.line
            frames = _frames(error)
            # A refusal by our API belongs to the line that called it. One that the plugin raised does not.
            if not file and frames[-1][0] not in self._paths:
                file, line = _last_in(frames, self._paths)
            message = f"plugin '{self.name}': {error.message}"
            raise failure(message, remedy=error.remedy, file=file, line=line) from None
        except (Exception, SystemExit) as error:
            file, line = _last_in(_frames(error), self._paths)
            raise failure(f"plugin '{self.name}' failed: {_cause(error)}", file=file, line=line) from None

    def _check_hook(self, name: str) -> None:
        """Refuse what pluggy would accept and then never run, or run without an argument."""
        marked = self._manager.parse_hookimpl_opts(self.code.plugin, name)
        if marked is None:
            if name in _HOOKS:
                raise DxbuildError(f"{name} is not marked as a hook", remedy="add @dxbuild.hookimpl")
            return
        function, hook = getattr(self.code.plugin, name), marked.get("specname") or name
        if hook not in _HOOKS:
            if marked["optionalhook"]:
                return
            raise _fault(function, f"there is no hook '{hook}'", did_you_mean(hook, _HOOKS))
        wraps = marked["wrapper"] or marked["hookwrapper"]
        if inspect.iscoroutinefunction(function) or (inspect.isgeneratorfunction(function) and not wraps):
            raise _fault(function, f"{name} is not a plain function", "remove `async` or `yield`")
        offered = list(inspect.signature(getattr(specs, hook)).parameters)
        for taken in inspect.signature(function).parameters.values():
            if taken.name not in offered and taken.default is taken.empty:
                remedy = f"it may take {', '.join(offered) or 'none'}"
                raise _fault(function, f"{name} has no argument '{taken.name}'", remedy)
            if taken.name in offered and (
                taken.default is not taken.empty or taken.kind == taken.KEYWORD_ONLY
            ):
                remedy = "make it a plain argument, with no default"
                raise _fault(function, f"{name} would not be given '{taken.name}'", remedy)

    def _load_error(
        self, error: BaseException, settings: PluginSettings, tree: loading.Tree
    ) -> ManifestError:
        frames, own = _frames(error), tree.look(settings.path) if settings.path else None
        folder = os.path.join(os.path.dirname(own.identity), "") if own else None
        beside = {
            path
            for path, _ in frames
            if folder and path.startswith(folder) and not loading.is_installed(path)
        }
        (file, line), cause = _last_in(frames, beside), _cause(error)
        if isinstance(error, SyntaxError):
            file, line, cause = error.filename, error.lineno, error.msg
        message = f"plugin '{self.name}' cannot be loaded: {cause}"
        remedy = None
        if isinstance(error, ModuleNotFoundError):
            remedy = f"install it for {sys.executable}, which runs dxbuild"
        if file:
            return ManifestError(message, remedy=remedy, file=file, line=line)
        return settings.place.error(message, remedy)


def _fingerprint(*parts: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(parts)).hexdigest()[:24]


def _fault(function: Any, message: str, remedy: str | None) -> DxbuildError:
    code = inspect.unwrap(function).__code__
    return DxbuildError(message, remedy=remedy, file=code.co_filename, line=code.co_firstlineno)


def _cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}".removesuffix(": ")


def _frames(error: BaseException) -> list[tuple[str, int]]:
    walked = traceback.walk_tb(error.__traceback__)
    return [(os.path.realpath(frame.f_code.co_filename), line) for frame, line in walked]


def _last_in(frames: list[tuple[str, int]], paths: set[str]) -> tuple[str | None, int | None]:
    return next((frame for frame in reversed(frames) if frame[0] in paths), (None, None))
