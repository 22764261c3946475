"""Prints the package's public names, each with its parameters or members."""

import inspect

import kerntrace
from kerntrace import dask, itt, mspti, mstx


def parameters(function):
    """Those that can be passed by position are numbered, since their order matters too."""
    try:
        listed = inspect.signature(function).parameters.values()
    except ValueError:  # written in C
        return []
    return [
        each.name if each.kind is each.KEYWORD_ONLY else f"{place}={each.name}"
        for place, each in enumerate(listed)
    ]


def show_class(name, item):
    members = {}
    for base in item.__mro__:
        if base.__module__.startswith("kerntrace"):
            members |= dict.fromkeys(getattr(base, "__annotations__", ())) | dict(vars(base))
    members = {key: value for key, value in members.items() if not key.startswith("_")}
    print(name, *(key for key, value in members.items() if not inspect.isfunction(value)))
    for key, value in members.items():
        if inspect.isfunction(value):
            print(f"{name}.{key}", *parameters(value))


for module in kerntrace, dask, itt, mspti, mstx:
    for key in [*module.__all__, *(["open", "range"] if module is kerntrace else [])]:
        name, item = f"{module.__name__}.{key}", getattr(module, key)
        if inspect.isclass(item):
            show_class(name, item)
        else:
            print(name, *(parameters(item) if callable(item) else []))
