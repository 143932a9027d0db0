"""Give DXC the source text that it embeds in SPIR-V, which it reads from its working folder by itself."""

import os
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import chdir, contextmanager

from dxbuild.dxc.arguments import has_debug_information
from dxbuild.errors import DxbuildError
from dxbuild.hlsl.tokens import decode, unescaped

_MARK = re.compile(rb'^#line \d+ "(.*)"', re.M)


def is_embedded(arguments: Sequence[str]) -> bool:
    return "-spirv" in arguments and has_debug_information(arguments)


def is_absolute(name: str) -> bool:
    return name.startswith(("/", "\\")) or name[1:2] == ":"


def files_named_in(preprocessed: bytes) -> list[str]:
    """Return the files that debug information can name, as DXC spells them."""
    spellings = (unescaped(decode(file)) for file in dict.fromkeys(_MARK.findall(preprocessed)))
    return [spelling for spelling in spellings if not spelling.startswith("<")]


@contextmanager
def working_among(files: Mapping[str, bytes]) -> Iterator[None]:
    """Work in a temporary folder that has `files`. One with an absolute name is left where it is."""
    relative = [name for name in files if not is_absolute(name)]
    depth = max((name.count("..") for name in relative), default=0)  # so that none leads out of the folder
    with tempfile.TemporaryDirectory(prefix="dxbuild-", ignore_cleanup_errors=True) as top:
        folder = os.path.join(top, *["_"] * depth)
        try:
            os.makedirs(folder, exist_ok=True)
            for name in relative:
                path = os.path.join(folder, name)
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with open(path, "wb") as file:
                    file.write(files[name])
        except OSError as error:
            message = f"cannot copy the sources for debug information to {top}: {error.strerror}"
            raise DxbuildError(message, remedy="make room there, or set TMPDIR") from None
        with chdir(folder):
            yield
