import pytest

from dxbuild.errors import ManifestError
from tests.hooks.writing import add_plugin

PLUGIN = """
    from dataclasses import dataclass, field
    @dataclass
    class Server:
        host: str
        port: "int" = 80
    @dataclass
    class Options:
        level: int
        main: Server | None = None
        spares: list[Server] = field(default_factory=list)
        named: dict[str, Server] = field(default_factory=dict)
        private: int = field(default=0, init=False)
        def __post_init__(self):
            if self.level < 0:
                raise dxbuild.DxbuildError("level is negative")
    def dxbuild_options(): return Options
"""


def test_options_arrive_typed(project):
    add_plugin(
        project, PLUGIN, 'level = 2\nmain.host = "a"\nspares = [{ host = "b", port = 1 }]\nnamed.x.host = "c"'
    )
    options = project.load().plugins[0].options
    assert (options.level, options.main.port, options.spares[0].port, options.named["x"].host) == (
        2,
        80,
        1,
        "c",
    )


@pytest.mark.parametrize(
    ("options", "complaint", "line"),
    [
        ("", "needs the option 'level'", 1),
        ("levle = 1", "unknown option 'levle' of plugin 'p'", 3),
        ('level = "high"', "expected a whole number, not a string", 3),
        ("level = -1", "plugin 'p': level is negative", 1),
        ("level = 1\nprivate = 1", "unknown option 'private'", 4),
        ('level = 1\nmain = { host = "a", prot = 1 }', "unknown option 'prot'", 4),
        ('level = 1\nspares = [{ hots = "a" }]', "unknown option 'hots'", 4),
        ("level = 1\nnamed.x.port = 1", "needs the option 'host'", 4),
    ],
)
def test_a_wrong_option_is_an_error_at_its_line(project, options, complaint, line):
    add_plugin(project, PLUGIN, options)
    with pytest.raises(ManifestError, match=complaint) as caught:
        project.load()
    assert (caught.value.file, caught.value.line) == ("dxbuild.toml", line)


def test_an_option_cannot_have_a_reserved_name(project):
    add_plugin(project, PLUGIN.replace("level: int", "targets: list"))
    with pytest.raises(ManifestError, match="'targets' is one of dxbuild's own keys"):
        project.load()


def test_undeclared_options_are_a_dict(project):
    add_plugin(project, "def dxbuild_collect(options): pass", 'anything = [1]\nconfigs = ["release"]')
    assert project.load().plugins[0].options == {"anything": [1]}


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("list[Server] | None", "[@]"),
        ("dict[str, Server] | None", "{ x = @ }"),
        ("list[Server | None]", "[@]"),
        ("list[list[Server]]", "[[@]]"),
        ("dict[str, list[Server]]", "{ x = [@] }"),
        ("dict[str, Server | str]", '{ x = @, y = "b" }'),
    ],
)
def test_an_unknown_key_is_an_error_within_any_type(project, kind, value):
    def load(server):
        project.manifest("")
        add_plugin(
            project, PLUGIN.replace("Server | None", kind), f"level = 1\nmain = {value}".replace("@", server)
        )
        return project.load().plugins[0].options

    assert "Server(host='a', port=1)" in repr(load('{ host = "a", port = 1 }').main)
    with pytest.raises(ManifestError, match="unknown option 'prot'"):
        load('{ host = "a", prot = 1 }')
