"""The kinds of member. Each module here has `kinds(problem)`, and a new module needs no other change."""

import pkgutil
from importlib import import_module

from zoo.training.ensemble.member_kind import MemberKind
from zoo.training.problem import Problem


def all_kinds(problem: Problem) -> list[MemberKind]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [kind for name in names for kind in import_module(f"{__name__}.{name}").kinds(problem)]
