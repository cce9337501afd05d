"""From the setting `families` to unfitted models, with every mistake named.

An entry is a built-in name, an import path, a class or an object. It may also be a mapping, whose `name` is one of
those, whose `space` gives the values of genes, and whose other keys are fixed parameters.
"""

import copy
import re
import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, get_args

import numpy as np

from evoensemble.members.families.base import BaseFamily, Family
from evoensemble.members.families.encoding import View
from evoensemble.members.families.user_family import UserFamily
from evoensemble.utils.catalogue import FAMILIES
from evoensemble.utils.errors import UserError, suggest
from evoensemble.utils.plugins import blamed_on, find, name_of, reference_to, resolve
from evoensemble.utils.settings import CLASSES

ESTIMATOR_FAMILY = "evoensemble.members.families.estimator_family:EstimatorFamily"
"""Found by name, so that other fits need not import it."""
NUMBER_WITH_EXPONENT = r"[-+]?\d+(\.\d*)?[eE][-+]?\d+"
"""Such as 1e-3, which YAML reads as text."""


def read_families(entries: Sequence[Any]) -> list[BaseFamily]:
    """An unfitted model for each entry. A user's families that would share a name are numbered."""
    families = [read_family(entry) for entry in entries]
    counts = Counter(FAMILIES.keys())
    for family in families:
        if isinstance(family, UserFamily):
            counts[family.name] += 1
            if counts[family.name] > 1:
                family.name += f" {counts[family.name]}"
    return families


def read_family(entry: Any) -> BaseFamily:
    """An unfitted model. A mistake in the entry is raised as a `UserError`."""
    given, space, fixed = _parts_of(entry)
    if _is_built_in(given) and not space and not fixed:
        return find(FAMILIES[given])()
    # A path or an object may be an estimator, so the protocol is checked only further on.
    is_bare_name = isinstance(given, str) and not _is_path(given)
    found = resolve(given, FAMILIES) if is_bare_name else find(given)
    path = name_of(found)
    name = given if isinstance(given, str) else path.rpartition(":")[2]
    if hasattr(found, "get_params") and not hasattr(found, "predict_raw"):
        template = _estimator_family(name, found, space, fixed)
        return UserFamily(name, path, template=template, values=space)

    genes = getattr(found, "search_space", None)
    fixed_genes = {key: [value] for key, value in fixed.items() if isinstance(genes, Mapping) and key in genes}
    arguments = {key: value for key, value in fixed.items() if key not in fixed_genes}
    template = _instance_of(name, found, arguments)
    reference_to(template, {}, Family)
    values = _read_space(template.search_space, f"The `search_space` of {name}")
    _refuse_unknown(space, values, f"no gene of {name}")
    family = UserFamily(name, path, template=template, values=values | space | fixed_genes)
    _check_view(family.view(family.initial_params[0]))
    if not family.budget_share > 0:
        raise UserError(f"The `budget_share` of {name} is {family.budget_share!r}. It must be above 0.")
    return family


def mistakes_in(entries: Sequence[Any], offers: Collection[str]) -> list[str]:
    """What is wrong with each entry, on a task that `offers` these. The built-in families are not imported."""
    mistakes = []
    for number, entry in enumerate(entries):
        if not _is_built_in(entry):
            try:
                _check_task(read_family(entry), has_classes=CLASSES in offers)
            except UserError as error:
                mistakes.append(f"families[{number}]: {error}")
    return mistakes


def user_code(entries: Sequence[Any]) -> list[str]:
    """The import paths of the user's families. An installed estimator is a library, whose code is not tracked."""
    paths = []
    for entry in entries:
        given, _, _ = _parts_of(entry)
        if isinstance(given, str) and _is_path(given):
            found = find(given)
            file = getattr(sys.modules.get(getattr(found, "__module__", "")), "__file__", None) or ""
            is_defined_there = name_of(found).partition(".")[0] == given.partition(".")[0]
            is_library = is_defined_there and "-packages" in file and not hasattr(found, "predict_raw")
            if not is_library:
                paths.append(given)
    return paths


def refuse_unstorable(entries: Sequence[Any]) -> None:
    """For a fit whose only result is a model file, before any work is done."""
    for family in read_families([entry for entry in entries if not _is_built_in(entry)]):
        if isinstance(family, UserFamily) and not family.can_be_stored:
            raise family.storage_refusal()


def _is_built_in(given: Any) -> bool:
    return isinstance(given, str) and given in FAMILIES


def _is_path(text: str) -> bool:
    return ":" in text or "." in text


def _parts_of(entry: Any) -> tuple[Any, dict[str, list[Any]], dict[str, Any]]:
    """What an entry names, its space and its fixed parameters."""
    if not isinstance(entry, Mapping):
        return entry, {}, {}
    if "name" not in entry:
        raise UserError("it lacks a `name`, as in {name: sklearn.svm.SVR, space: {C: [0.1, 1, 10]}}.")
    space = _read_space(entry.get("space") or {}, "`space`")
    fixed = {key: _as_number(value) for key, value in entry.items() if key not in ("name", "space")}
    if both := sorted(space.keys() & fixed.keys()):
        raise UserError(f"`{both[0]}` is both fixed and in `space`. Remove one.")
    space = {gene: [_as_number(value) for value in values] for gene, values in space.items()}
    return entry["name"], space, fixed


def _read_space(space: Any, what: str) -> dict[str, list[Any]]:
    if not isinstance(space, Mapping):
        raise UserError(f"{what} should map each gene to its values, as in {{C: [0.1, 1, 10]}}.")
    for gene, values in space.items():
        if isinstance(values, str) or not isinstance(values, Sequence | np.ndarray) or not len(values):
            raise UserError(f"{what} gives {values!r} for `{gene}`. Give a list of one value or more.")
    return {gene: values.tolist() if isinstance(values, np.ndarray) else list(values) for gene, values in space.items()}


def _as_number(value: Any) -> Any:
    is_number = isinstance(value, str) and re.fullmatch(NUMBER_WITH_EXPONENT, value)
    return float(value) if is_number else value


def _instance_of(name: str, found: Any, arguments: dict[str, Any]) -> Any:
    """A class is called with the `arguments`. An object is copied, so that the user's own is never changed."""
    if isinstance(found, type):
        try:
            with blamed_on(found):
                return found(**arguments)
        except TypeError as error:  # from one of our own classes
            raise UserError(f"{name} cannot be made with {arguments}: {error}.") from None
    if arguments:
        raise UserError(f"`{next(iter(arguments))}` is no gene of {name}. Set it when you make the object.")
    with blamed_on(found):
        return copy.deepcopy(found)


def _estimator_family(name: str, found: Any, space: dict[str, list[Any]], fixed: dict[str, Any]) -> Any:
    from sklearn.base import clone

    if not hasattr(found, "fit") or not hasattr(found, "predict"):
        raise UserError(f"{name} is no classifier or regressor: it lacks `fit` or `predict`. Name one that is.")
    fixed = dict(fixed)
    view = fixed.pop("view", "standard")
    _check_view(view)
    try:
        estimator = found(**fixed) if isinstance(found, type) else clone(found).set_params(**fixed)
        _refuse_unknown(space, estimator.get_params(), f"no parameter of {name}")
        changes = [{gene: value} for gene, values in space.items() for value in values]
        for change in [{}, *changes]:
            _validate_parameters(clone(estimator).set_params(**change))
    except UserError:
        raise
    except (TypeError, ValueError) as error:
        raise UserError(f"{name} refuses its parameters: {error}") from None
    return find(ESTIMATOR_FAMILY)(name, estimator, space, view)


def _validate_parameters(estimator: Any) -> None:
    """scikit-learn's own estimators can do so without being fitted, though by no public method."""
    for part in [estimator, *estimator.get_params().values()]:
        is_from_scikit_learn = type(part).__module__.startswith("sklearn.")
        if is_from_scikit_learn and hasattr(part, "_parameter_constraints"):
            part._validate_params()


def _refuse_unknown(space: Mapping[str, Any], known: Mapping[str, Any], what: str) -> None:
    for gene in space:
        if gene not in known:
            raise UserError(f"`{gene}` is {what}. {suggest(str(gene), known) if known else 'Remove it.'}")


def _check_view(view: Any) -> None:
    if view not in get_args(View):
        raise UserError(f"{view!r} is no view. {suggest(str(view), get_args(View))}")


def _check_task(family: BaseFamily, has_classes: bool) -> None:
    template = getattr(family, "template", None)
    if name_of(template) != ESTIMATOR_FAMILY or template is None:
        return
    if not hasattr(template.estimator, "__sklearn_tags__"):
        return  # it does not say what it is for
    wanted = "classifier" if has_classes else "regressor"
    kind = template.estimator.__sklearn_tags__().estimator_type
    if kind not in (wanted, None):
        target = "has classes" if has_classes else "is numeric"
        raise UserError(f"{family.name} is a {kind}, and the target {target}. Name a {wanted}.")
