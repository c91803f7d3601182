"""A cost model's constants are one record. Each field is also an option of the target."""

from collections.abc import Mapping
from dataclasses import field, fields
from typing import Any, TypeVar

from npuviz.compiler.targets.options import within

Record = TypeVar("Record")


def constant(default: float, least: float, most: float) -> float:
    return field(default=default, metadata={"limits": (least, most)})


def constant_names(record: Any) -> tuple[str, ...]:
    return tuple(each.name for each in fields(record))


def constants_from(record: type[Record], options: Mapping[str, object]) -> Record:
    given = (each for each in fields(record) if each.name in options)  # type: ignore[arg-type]
    return record(
        **{each.name: within(each.name, options[each.name], *each.metadata["limits"]) for each in given}
    )
