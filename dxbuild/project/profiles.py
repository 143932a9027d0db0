"""Choose a target's profile among those that it inherits, and raise it to the shader model asked for."""

import re

from dxbuild.project.defaults import LIBRARY_PROFILE
from dxbuild.project.model import Target
from dxbuild.project.settings import Given, Layer

_ANY_STAGE = re.compile(r"(vs|ps|cs|gs|hs|ds|ms|as)_6_\d+|lib_6_(\d+|x)", re.A)
# For each kind of target, the profiles that fit it, and one of them.
_PROFILES = {
    "shader": (_ANY_STAGE, "ps_6_6"),
    "link": (_ANY_STAGE, "ps_6_6"),
    "library": (re.compile(r"lib_6_(\d+|x)", re.A), LIBRARY_PROFILE),
    "rootsig": (re.compile(r"rootsig_1_\d", re.A), "rootsig_1_1"),
}


def choose_profile(target: Target, layer: Layer, *, for_dxc: bool) -> str:
    """Another compiler than DXC may take any profile, or none."""
    pattern, example = _PROFILES[target.kind]
    has_default = target.kind in ("library", "rootsig")
    # An inherited profile is for the kinds of target that it fits.
    given = [
        each
        for each in layer.profiles
        if each.is_own or not has_default or pattern.fullmatch(each.text.lower())
    ]
    if not given:
        if has_default:
            return _raised(example, layer.model)
        if for_dxc:
            raise target.place.error(
                f"{target.kind} '{target.name}' has no profile", f'add profile = "{example}"'
            )
        return ""
    last = given[-1]
    profile = last.text.lower()
    if for_dxc and not pattern.fullmatch(profile):
        too_old = "DXC compiles shader model 6 and later: " if re.fullmatch(r"\w+_[2-5]_\w+", profile) else ""
        raise last.place.error(
            f"'{last.text}' is not a profile for a {target.kind} target",
            f"{too_old}use one such as {example}",
        )
    if _is_of_config(last):
        _check_stage(target, last, [each for each in given if not _is_of_config(each)])
    return _raised(profile, layer.model)


def _is_of_config(given: Given) -> bool:
    return given.place.keys[0] == "config"


def _check_stage(target: Target, of_config: Given, others: list[Given]) -> None:
    stage, _, model = of_config.text.lower().partition("_")
    if others and others[-1].text.lower().partition("_")[0] != stage:
        raise of_config.place.error(
            f"{of_config.text} would change the stage of '{target.name}', which is {others[-1].text}",
            f'write model = "{model.replace("_", ".")}" instead, which keeps the stage of each target',
        )


def _raised(profile: str, model: int | None) -> str:
    stage, is_model_6, minor = profile.partition("_6_")
    if model is not None and is_model_6 and minor.isdecimal() and int(minor) < model:
        return f"{stage}_6_{model}"
    return profile
