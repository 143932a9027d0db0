"""Small pipelines, made of the pieces that a test varies."""

OUTPUTS = "float4 at : SV_Position; float2 uv : UV; float3 normal : NORMAL;"


def vertex(outputs=OUTPUTS, resources="", value="1"):
    return f"{resources}\nstruct Out {{ {outputs} }};\nOut main() {{ return (Out)({value}); }}"


def pixel(inputs=OUTPUTS, resources="", value="1"):
    return f"{resources}\nstruct In {{ {inputs} }};\nfloat4 main(In i) : SV_Target {{ return {value}; }}"


def add(project, profile, source, extra=""):
    """Add a target that is named after its stage, such as `vs`."""
    name = profile[:2]
    project.write(f"{name}.hlsl", source)
    project.add(f'[shader.{name}]\nsource = "{name}.hlsl"\nprofile = "{profile}"\n{extra}')


def check(project, options='stages = ["vs", "ps"]'):
    """Build with the plugin, and return its messages, each with its severity in front."""
    project.add(f"[plugin.pipeline]\n{options}")
    return messages(project)


def messages(project):
    built = project.attempt()
    assert built.ok == all(found.severity != "error" for found in built.diagnostics)
    prefix = "plugin 'pipeline': "
    own = [found for found in built.diagnostics if found.severity == "error" or prefix in found.message]
    return [f"{found.severity}: {found.message.removeprefix(prefix)}" for found in own]


def assert_found(found, expected):
    """`expected` is None, or a severity and a part of the one message."""
    if expected is None:
        assert found == []
        return
    (message,) = found
    severity, text = expected.split(": ", 1)
    assert message.startswith(severity)
    assert text in message
