"""Where XGBoost, LightGBM and CatBoost depart from scikit-learn's conventions.

None of them is imported: a model is recognised by the package that its class comes from.
"""

from typing import Any

#: The packages whose models need their own settings.
_PACKAGES = ("xgboost", "lightgbm", "catboost")
#: CatBoost takes only one of these, so none is added if the user gave one.
_CATBOOST_LOGGING = {"verbose", "silent", "logging_level", "verbose_eval"}


def booster_of(model: Any) -> str | None:
    """Return the package of a booster, or of a subclass of one; None for any other model."""
    packages = (kind.__module__.partition(".")[0] for kind in type(model).__mro__)
    return next((package for package in packages if package in _PACKAGES), None)


def task_settings(model: Any) -> dict[str, Any]:
    """Return a booster's parameters for one fit of many: one thread, and no unasked log.

    Boosters size their own pools, which limits on OpenMP do not reach.
    """
    package = booster_of(model)
    given = model.get_params(deep=False).keys()
    if package == "xgboost":
        return {"n_jobs": 1}
    if package == "lightgbm":
        quiet = {} if given & {"verbose", "verbosity"} else {"verbose": -1}
        return {"n_jobs": 1, **quiet}
    quiet = {} if given & _CATBOOST_LOGGING else {"verbose": False}
    # Fits that run at once would write over each other's files in the working directory.
    return {"thread_count": 1, "allow_writing_files": False, **quiet}


def one_thread_arguments(model: Any) -> dict[str, int]:
    """Return the arguments that hold a fitted model's predictions to one thread.

    XGBoost takes none: unless its ``n_jobs`` is set, it follows the limit on OpenMP.
    """
    by_package = {"lightgbm": {"num_threads": 1}, "catboost": {"thread_count": 1}}
    return by_package.get(booster_of(model) or "", {})


def recorded_names(model: Any) -> list[str] | None:
    """Return the names of a fitted model's inputs, unless it has none or made them up."""
    package = booster_of(model)
    found = getattr(model, "feature_names_" if package == "catboost" else "feature_names_in_", None)
    if found is None:
        return None
    names = [str(name) for name in found]
    prefix = {"lightgbm": "Column_", "catboost": ""}.get(package or "")
    made_up = prefix is not None and names == [f"{prefix}{k}" for k in range(len(names))]
    return None if made_up else names
