"""Whatever an importer finds, the manifest that is written must say the same."""

from hypothesis import given
from hypothesis import strategies as st

from dxbuild.importers.draft import Draft, Item
from dxbuild.importers.tables.writing import manifest_text
from dxbuild.project import manifest
from dxbuild.project.documents import Documents
from dxbuild.project.resolve import Resolver
from tests.importers.imported import AnyFile

SETTINGS = st.fixed_dictionaries(
    {
        "profile": st.sampled_from(["ps_6_0", "vs_6_0"]),
        "entry": st.sampled_from(["main", "other"]),
        "include": st.sampled_from([[], ["a"], ["a", "b"], ["b", "a"]]),
        "defines": st.dictionaries(st.sampled_from("XY"), st.sampled_from([1, 'say "é" \\'])),
        "flags": st.sampled_from([[], ["-O1"], ["-HV", "2021", "-O2"], ["-Zpr", "-Zpc"], ["-Zpc", "-Zpr"]]),
    }
)
CONFIGS = ["release", "debug", "profile"]


def rivals(flag):
    """Only flags that override each other must keep their order."""
    return flag[:2] if flag[1] == "O" else flag[:3]


@given(st.lists(SETTINGS, min_size=1, max_size=3), st.data())
def test_every_target_keeps_its_settings_in_every_config(choices, data):
    table = st.dictionaries(st.sampled_from(CONFIGS), st.sampled_from(choices), min_size=1)
    tables = data.draw(st.lists(table, min_size=1, max_size=5))
    items = [Item(f"s{n}", f"s{n}.hlsl", settings, group="all") for n, settings in enumerate(tables)]
    text = manifest_text(Draft("title", items, CONFIGS), AnyFile())
    written, place = manifest.parse(text.encode(), "dxbuild.toml")
    for config in CONFIGS:
        resolver = Resolver(Documents(written, place), AnyFile(), config)
        project = resolver.with_targets(resolver.without_targets(""))
        found = {target.source: target for target in project.targets.values()}
        assert found.keys() == {item.source for item in items if config in item.settings}
        for item in (item for item in items if config in item.settings):
            target, wanted = found[item.source], item.settings[config]
            assert (target.profile, target.entry) == (wanted["profile"], wanted["entry"])
            assert list(target.include) == wanted["include"]
            assert target.defines == {macro: str(value) for macro, value in wanted["defines"].items()}
            flags = ["-Od", "-Zi"] * (config == "debug") + wanted["flags"]
            assert sorted(target.flags["dxil"], key=rivals) == sorted(flags, key=rivals)
