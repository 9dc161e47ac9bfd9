"""Finding the checks that a policy names: built in, handed in, or installed under the entry point."""

from collections.abc import Sequence
from pkgutil import resolve_name

from pydantic import ValidationError

from assay.core.check import Check, ModelRef
from assay.core.errors import PolicyError, describe
from assay.core.jsontext import Json
from assay.guard.policy import Policy

ENTRY_POINT = "assay.checks"

# Named as an entry point names its class, so that a check which is not run is not imported either.
_BUILT_IN = {
    "reference": "assay.checks.reference:Reference",
    "witness": "assay.checks.witness:Witness",
    "grounding": "assay.checks.grounding:Grounding",
    "tools": "assay.checks.tools:Tools",
    "arithmetic": "assay.checks.arithmetic:Arithmetic",
    "citations": "assay.checks.citations:Citations",
    "schema": "assay.checks.schema:Schema",
    "style": "assay.checks.style:Style",
}
_ON_REQUEST = {"style"}


def _installed(name: str) -> str:
    from importlib.metadata import entry_points

    targets = {point.name: point.value for point in entry_points(group=ENTRY_POINT)}
    if name not in targets:
        raise PolicyError(f"there is no check named `{name}`. The checks are: {', '.join(_BUILT_IN | targets)}")
    return targets[name]


def _class_of(name: str) -> type[Check]:
    target = _BUILT_IN.get(name) or _installed(name)
    try:
        found = resolve_name(target)
    except (ImportError, AttributeError) as error:
        raise PolicyError(f"the check `{name}` cannot be loaded from {target}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, Check) and getattr(found, "name", None) == name):
        raise PolicyError(f"{target} must be a subclass of assay.Check whose `name` is {name!r}")
    return found


def _build(name: str, policy: Policy, given: Check | None, shared: dict[str, Json]) -> Check:
    kind = _class_of(name) if given is None else type(given)
    own = policy.checks.get(name, {})
    settings = {key: shared[key] for key in kind.shared_settings if key in shared} | own
    shared |= {key: own[key] for key in kind.shared_settings if key in own}
    if given is not None and not settings:
        return given
    try:
        return kind.model_validate(dict(given or ()) | settings)
    except ValidationError as error:
        raise PolicyError(describe(error, under=f"checks.{name}")) from None


def load_checks(policy: Policy, given: Sequence[Check] = ()) -> list[Check]:
    """The checks to run, in an order that does not depend on how the policy lists them.

    An installed check runs only where the policy names it, so that installing a package changes no verdict.
    """
    for check in given:
        if not (isinstance(check, Check) and hasattr(check, "name") and hasattr(check, "version")):
            raise PolicyError(f"{check!r} must be an instance of assay.Check, with a `name` and a `version`")
    own = {check.name: check for check in given}
    wanted = set(policy.only or (*(_BUILT_IN.keys() - _ON_REQUEST), *policy.checks, *own))
    named = wanted | set(policy.checks)  # the settings of a check that `only` leaves out must still be valid
    order = [name for name in _BUILT_IN if name in named] + sorted(named - set(_BUILT_IN))
    shared: dict[str, Json] = {}
    built = [_build(name, policy, own.get(name), shared) for name in order]
    return [check for check in built if check.name in wanted]


def models_of(checks: Sequence[Check]) -> list[ModelRef]:
    return list(dict.fromkeys(model for check in checks for model in check.models()))
