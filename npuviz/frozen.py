"""`@frozen`: a frozen dataclass that is quick to define.

`dataclass` compiles six methods for each class. With a hundred classes that took a quarter of the
time of a small report, so these share theirs. Classes that users construct stay plain dataclasses,
whose signatures Jupyter can show.
"""

import dataclasses
from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError
from typing import Any, NoReturn, TypeVar, dataclass_transform, overload

Class = TypeVar("Class", bound=type)


@overload
def frozen(cls: Class, /) -> Class: ...
@overload
def frozen(*, eq: bool = True, repr: bool = True, kw_only: bool = False) -> Callable[[Class], Class]: ...
@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def frozen(cls: Any = None, /, *, eq: bool = True, repr: bool = True, kw_only: bool = False) -> Any:
    if cls is None:
        return lambda cls: _freeze(cls, eq, repr, kw_only)
    return _freeze(cls, eq, repr, kw_only)


def _freeze(cls: Any, eq: bool, with_repr: bool, kw_only: bool) -> Any:
    cls.__doc__ = cls.__doc__ or cls.__name__  # Or dataclass would work one out, slowly.
    fields = dataclasses.fields(dataclasses.dataclass(cls, init=False, repr=False, eq=False, kw_only=kw_only))
    methods: dict[str, Any] = {
        "__init__": _initialiser(cls, fields),
        "__setattr__": _refuse,
        "__delattr__": _refuse,
    }
    methods |= _comparisons([field.name for field in fields if field.compare]) if eq else {}
    methods |= {"__repr__": _describe} if with_repr else {}
    for name, method in methods.items():
        if vars(cls).get(name) is None:
            setattr(cls, name, method)
    return cls


def _initialiser(cls: type, fields: tuple[dataclasses.Field, ...]) -> Callable[..., None]:
    names = {field.name for field in fields}
    positional = [field.name for field in fields if not field.kw_only]
    defaults = {field.name: field.default for field in fields if field.default is not MISSING}
    factories = {
        field.name: field.default_factory for field in fields if field.default_factory is not MISSING
    }
    finish = getattr(cls, "__post_init__", None)

    def initialise(self: Any, /, *values: Any, **named: Any) -> None:
        given = dict(zip(positional, values, strict=False), **named)
        own = vars(self)
        own.update(defaults)
        for name, factory in factories.items():
            own[name] = factory()
        own.update(given)
        if own.keys() != names or len(given) != len(values) + len(named):
            raise TypeError(f"{cls.__name__} takes {', '.join(field.name for field in fields)}, each once")
        if finish:
            self.__post_init__()

    return initialise


def _comparisons(names: list[str]) -> dict[str, Callable[..., Any]]:
    def values(self: Any) -> list[Any]:
        return [getattr(self, name) for name in names]

    def equals(self: Any, other: Any) -> Any:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": equals, "__hash__": lambda self: hash(tuple(values(self)))}


def _describe(self: Any) -> str:
    shown = (
        f"{field.name}={getattr(self, field.name)!r}" for field in dataclasses.fields(self) if field.repr
    )
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse(self: Any, name: str, value: Any = None) -> NoReturn:
    raise FrozenInstanceError(f"{type(self).__name__}.{name} cannot be changed")
