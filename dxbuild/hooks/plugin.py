"""One loaded plugin. Each has a pluggy manager of its own, so that every call and error has its name."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import msgspec
import pluggy

from dxbuild.errors import DxbuildError, ManifestError
from dxbuild.hooks import loading, specs
from dxbuild.project.manifest import convert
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
        self._paths: set[str] = set()
        try:
            self.code = code or loading.load(settings, tree)
            self._manager.register(self.code.plugin, self.name)
        except ManifestError:
            raise
        except (Exception, SystemExit) as error:
            raise self._load_error(error, settings, tree) from None
        self._paths = {file.identity for file in map(tree.look, self.code.files) if file}
        self.hooks = {name for name in _HOOKS if getattr(self._manager.hook, name).get_hookimpls()}
        self._check_names(settings)
        if declared := self.call("dxbuild_options", ManifestError):
            try:
                with self.blamed(ManifestError, unless=ManifestError):
                    self.options = _checked_options(declared, settings)
            except ManifestError as error:
                raise error if error.file else settings.place.error(error.message, error.remedy) from None
        content = msgspec.msgpack.encode([self.code.digests, repr(settings.options)])
        self.fingerprint = hashlib.sha256(content).hexdigest()[:24]

    def call(self, hook: str, failure: type[DxbuildError] = DxbuildError, /, **arguments: Any) -> Any:
        """Call a hook. Whatever it raises becomes a `failure` under this plugin's name."""
        if hook not in self.hooks:
            return None
        with self.blamed(failure):
            return getattr(self._manager.hook, hook)(options=self.options, **arguments)

    @contextmanager
    def blamed(self, failure: type[DxbuildError], unless: type[Exception] | tuple[()] = ()) -> Iterator[None]:
        try:
            yield
        except unless:
            raise
        except (Exception, SystemExit) as error:
            file, line = _last_frame(error, self._paths)
            if not isinstance(error, DxbuildError):
                cause = f"{type(error).__name__}: {error}".removesuffix(": ")
                raise failure(f"plugin '{self.name}' failed: {cause}", file=file, line=line) from None
            file, line = (error.file, error.line) if error.file else (None, None)
            message = f"plugin '{self.name}': {error.message}"
            raise failure(message, remedy=error.remedy, file=file, line=line) from None

    def _check_names(self, settings: PluginSettings) -> None:
        """A hook that is misspelt or not marked would silently never run."""
        plugin = self.code.plugin
        for name in dir(plugin):
            marked = self._manager.parse_hookimpl_opts(plugin, name)
            if (
                marked is not None
                and (marked.get("specname") or name) not in _HOOKS
                and not marked["optionalhook"]
            ):
                raise settings.place.unknown("hook", name, _HOOKS, f" in plugin '{self.name}'")
            if marked is None and name in _HOOKS:
                raise settings.place.error(
                    f"{name} of plugin '{self.name}' is not marked", "add @dxbuild.hookimpl"
                )
        if not self.hooks:
            raise settings.place.error(
                f"plugin '{self.name}' has no hooks", "mark them with @dxbuild.hookimpl"
            )

    def _load_error(
        self, error: BaseException, settings: PluginSettings, tree: loading.Tree
    ) -> ManifestError:
        own = tree.look(settings.path) if settings.path else None
        file, line = _last_frame(error, {own.identity} if own else set())
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        if isinstance(error, SyntaxError):
            file, line, cause = error.filename, error.lineno, error.msg
        message = f"plugin '{self.name}' cannot be loaded: {cause}"
        return ManifestError(message, file=file, line=line) if file else settings.place.error(message)


def _checked_options(declared: Any, settings: PluginSettings) -> Any:
    import dataclasses
    import typing

    place, hints = settings.place, typing.get_type_hints(declared, include_extras=True)
    fields = {field.name: field for field in dataclasses.fields(declared)}
    for key in settings.options:
        if key not in fields:
            raise place.unknown("option", key, list(fields), f" of plugin '{settings.name}'")
    for key, field in fields.items():
        if key not in settings.options and field.default is field.default_factory is dataclasses.MISSING:
            raise place.error(
                f"plugin '{settings.name}' needs the option '{key}'", f"add a line `{key} = ...`"
            )
    return declared(
        **{key: convert(value, hints[key], place.at(key)) for key, value in settings.options.items()}
    )


def _last_frame(error: BaseException, paths: set[str]) -> tuple[str | None, int | None]:
    place: tuple[str | None, int | None] = None, None
    trace = error.__traceback__
    while trace:
        if (path := os.path.realpath(trace.tb_frame.f_code.co_filename)) in paths:
            place = path, trace.tb_lineno
        trace = trace.tb_next
    return place
