"""Call a hook of several plugins: in the manifest's order, with pluggy's tryfirst, trylast and wrappers."""

from collections.abc import Callable, Generator, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import pluggy

from dxbuild.container import Container
from dxbuild.errors import DxbuildError
from dxbuild.hooks import specs
from dxbuild.hooks.plugin import Plugin

SIGNER = "sign"  # the built-in plugin that answers when no other has
_REMEDY_FOR_BYTES = {
    "dxbuild_container_built": "change `container` in place, or return the bytes from dxbuild_transform",
    "dxbuild_inspect": "return them from dxbuild_transform",
    "dxbuild_output_ready": "return them from dxbuild_transform",
}

Arguments = Callable[[Plugin], Mapping[str, Any]]
Heard = Callable[[Plugin, Any], Any]


class _Call(NamedTuple):
    arguments: Arguments
    heard: Heard
    last: Callable[[], Any]
    failure: type[DxbuildError]


class Chain:
    """The implementations of one hook in some plugins. It is made once, and called for many steps.

    pluggy gives all implementations the same arguments, but each plugin has its own `step` and `options`.
    So pluggy calls stand-ins, and each of those calls one implementation under its plugin's name.
    """

    def __init__(self, hook: str, plugins: Iterable[Plugin]) -> None:
        self.hook = hook
        parts = [(plugin, each) for plugin in plugins for each in plugin.implementations(hook)]
        parts.sort(key=lambda part: _rank(*part))
        self.plugins = list(dict.fromkeys(plugin for plugin, _ in parts))  # in the order of their calls
        self.is_wrapped = any(_wraps(each) for _, each in parts)
        manager = pluggy.PluginManager("dxbuild")
        manager.add_hookspecs(_FirstAnswer if getattr(specs, hook).dxbuild_spec["firstresult"] else _All)
        stand_ins = [_stand_in(hook, *part) for part in parts] + [specs.hookimpl(lambda call: call.last())]
        for stand_in in reversed(stand_ins):  # pluggy calls the last first
            manager.register(_Holder(stand_in))
        self._caller = manager.hook.hook

    def call(
        self,
        arguments: Arguments,
        heard: Heard = lambda plugin, result: result,
        last: Callable[[], Any] = lambda: None,
        failure: type[DxbuildError] = DxbuildError,
    ) -> Any:
        """Call the hook. Whatever a plugin raises becomes a `failure` under its name.

        `heard` is told what each plugin returned, and gives what counts instead; None goes on to the next.
        `last` answers if no plugin has.
        """
        return self._caller(call=_Call(arguments, heard, last, failure))


class _All:
    @specs.hookspec
    def hook(self, call: _Call) -> None: ...


class _FirstAnswer:
    @specs.hookspec(firstresult=True)
    def hook(self, call: _Call) -> None: ...


class _Holder:
    """To pluggy, a plugin with one stand-in."""

    def __init__(self, hook: Callable[..., Any]) -> None:
        self.hook = hook


def _rank(plugin: Plugin, implementation: pluggy.HookImpl) -> tuple[bool, bool, bool, bool]:
    is_last = implementation.trylast
    return not _wraps(implementation), plugin.name == SIGNER, is_last, is_last or not implementation.tryfirst


def _wraps(implementation: pluggy.HookImpl) -> bool:
    return implementation.wrapper or implementation.hookwrapper


def _stand_in(hook: str, plugin: Plugin, implementation: pluggy.HookImpl) -> Callable[..., Any]:
    def plain(call: _Call) -> Any:
        given = call.arguments(plugin)
        with plugin.running(call.failure):
            result = plugin.invoke(implementation, given)
        if result is not None and hook in _REMEDY_FOR_BYTES:
            _refuse_lost_shader(hook, plugin, given, result)
        return call.heard(plugin, result)

    def wrapper(call: _Call) -> Generator[None, Any, Any]:
        """The plugin's surroundings are left while the others run."""
        with plugin.running(call.failure):
            generator = plugin.invoke(implementation, call.arguments(plugin))
            if next(generator, plugin) is plugin:
                raise DxbuildError("a wrapper did not yield", remedy="write `return (yield)`")
        call.heard(plugin, None)
        inner = None
        try:
            resume = partial(generator.send, (yield))
        except DxbuildError as error:
            inner, resume = error, partial(generator.throw, error)
        with plugin.running(call.failure, unless=lambda raised: raised is inner):
            result = _run_to_end(resume)
        # What an old-style wrapper returns means nothing.
        counted = call.heard(plugin, None if implementation.hookwrapper else result)
        return result if counted is None else counted

    marker = specs.hookimpl(wrapper=implementation.wrapper, hookwrapper=implementation.hookwrapper)
    return marker(wrapper) if _wraps(implementation) else marker(plain)


def _run_to_end(resume: Callable[[], Any]) -> Any:
    try:
        resume()
    except StopIteration as end:
        return end.value
    raise DxbuildError("a wrapper yielded twice", remedy="yield once")


def _refuse_lost_shader(hook: str, plugin: Plugin, given: Mapping[str, Any], result: Any) -> None:
    """A hook that only looks may be taken for one that replaces. Its bytes would be lost without a word."""
    is_shader = isinstance(result, bytes | bytearray | memoryview | Container)
    if is_shader and result not in (given.get("data"), given.get("container")):
        message = f"plugin '{plugin.name}': {hook} returned a shader, but cannot replace one"
        raise DxbuildError(message, remedy=_REMEDY_FOR_BYTES[hook])
