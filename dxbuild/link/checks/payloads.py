"""Find ray payloads whose access qualifiers a linked library cannot carry."""

from collections.abc import Iterator

from dxbuild.diagnostics import Diagnostic
from dxbuild.link.model.profiles import Profile
from dxbuild.link.model.program import Program, refusal


def payload_problems(program: Program, profile: Profile) -> Iterator[Diagnostic]:
    if not profile.is_library:
        return
    for (struct, _), declared in program.payloads().items():
        name, libraries = struct.partition(".")[2], list(declared.values())
        if len(declared) > 1:
            yield refusal(
                f"the payload '{name}' has different access qualifiers in {libraries[0]} and {libraries[1]}",
                libraries[1],
                "declare it once, in a shared header; or rename one, if they are different payloads",
            )
        elif profile.minor < 6:
            message = f"{profile} cannot hold the access qualifiers of the payload '{name}'"
            yield refusal(message, libraries[0], "link to lib_6_6 or later")
