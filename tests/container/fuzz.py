"""What must hold for any input. test_fuzz.py tries a few; `python -m tests.container.fuzz` runs atheris.

Give it `container` or `yaml`, a folder for its corpus, and libFuzzer's options, such as -max_total_time=600.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

from dxbuild.cli.commands.container import listing
from dxbuild.container.inspection.describe import describe
from dxbuild.container.inspection.diff import diff
from dxbuild.container.verify import verify
from dxbuild.container.yaml.assemble import assemble
from dxbuild.container.yaml.dump import dump
from dxbuild.errors import ContainerError
from tests.container.samples import SAMPLES, sample


def check_container(data):
    """It is refused cleanly, or every reader takes it and its dump loses nothing."""
    try:
        text = dump(data)
    except ContainerError:
        return
    assert assemble(text).data == data
    with suppress(ContainerError):
        described = describe(data)
        json.dumps(described, allow_nan=False)
        listing.render("", described)
        verify(data)
        for difference in diff(data, SAMPLES["rootsig_1_0"]):
            listing.difference(difference)


def check_yaml(text):
    with suppress(ContainerError):
        assert assemble(text).data.startswith(b"DXBC")


def without_bitcode(name):
    """A sample in which mutations land on fields."""
    container = sample(name)
    for part in {"DXIL", "STAT", "ILDB"} & set(container):
        del container[part]
    return container.to_bytes()


def main():
    import atheris

    kind, folder = sys.argv.pop(1), Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    for name, data in SAMPLES.items():
        seeds = (
            [data, without_bitcode(name)] if kind == "container" else [dump(without_bitcode(name)).encode()]
        )
        for number, seed in enumerate(seeds):
            (folder / f"{name}.{number}").write_bytes(seed)
    for name, module in list(sys.modules.items()):
        if name.startswith("dxbuild.container"):
            for owner in (module, *(each for each in vars(module).values() if isinstance(each, type))):
                for function in vars(owner).values():
                    if getattr(function, "__module__", None) == name and hasattr(function, "__code__"):
                        atheris.instrument_func(function)
    atheris.Setup(sys.argv, check_container if kind == "container" else check_yaml)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
