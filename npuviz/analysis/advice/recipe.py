"""A list of changes, the model and options that they lead to, and the Python that makes them."""

from collections.abc import Callable, Mapping
from dataclasses import field, replace
from enum import IntEnum
from typing import Any, NamedTuple

from npuviz.analysis.commands import target_code
from npuviz.compiler.partition.pins import Pins, pinned_operators
from npuviz.errors import NpuvizError
from npuviz.frozen import frozen
from npuviz.results import Model, Result
from npuviz.text.units import KIB


class Effort(IntEnum):
    """What a change asks of the user, from least to most."""

    FLAGS = 0
    APPLICATION = 1
    ACCURACY = 2
    RETRAINING = 3
    HARDWARE = 4


class Edit(NamedTuple):
    """A call of one of the public edits, without the model."""

    function: Callable[..., Model]
    args: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = {}

    def code(self, model: str) -> str:
        keywords = (f"{key}={value!r}" for key, value in self.keywords.items())
        return f"nv.{self.function.__name__}({', '.join([model, *map(repr, self.args), *keywords])})"


@frozen
class AdvisedChange:
    kind: str
    effort: Effort
    title: str
    """An imperative in lower case, so that several join into one sentence."""
    why: str
    cost: str | None = None
    """Beyond what the edit's own notes say."""
    edit: Edit | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    """Arguments of `compile`."""


@frozen
class Recipe:
    model: Model
    options: Mapping[str, Any]
    changes: tuple[AdvisedChange, ...] = ()
    costs: tuple[str, ...] = ()

    @classmethod
    def of(cls, result: Result) -> "Recipe":
        """No change yet."""
        return cls(result.model, result.request.arguments)

    def then(self, *changes: AdvisedChange | None) -> "Recipe":
        """With the changes that apply. One that its edit refuses is left out."""
        recipe = self
        for change in filter(None, changes):
            try:
                recipe = recipe._with(change)
            except NpuvizError:
                continue
        return recipe

    def without(self, change: AdvisedChange, options: Mapping[str, Any]) -> "Recipe":
        """Take back a change that made no edit. `options` are those from before it."""
        return replace(
            self,
            options={**self.options, **{key: options[key] for key in change.options}},
            changes=tuple(each for each in self.changes if each is not change),
            costs=tuple(cost for cost in self.costs if cost != change.cost),
        )

    def _with(self, change: AdvisedChange) -> "Recipe":
        model, options = self.model, {**self.options, **change.options}
        if edit := change.edit:
            model = edit.function(model, *edit.args, **edit.keywords)
            options["cpu"] = _carried_pins(options["cpu"], self.model, model)
        costs = (*model.notes[len(self.model.notes) :], *filter(None, [change.cost]))
        return replace(
            self, model=model, options=options, changes=(*self.changes, change), costs=self.costs + costs
        )

    @property
    def effort(self) -> Effort:
        return max((change.effort for change in self.changes), default=Effort.FLAGS)

    @property
    def kinds(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(change.kind for change in self.changes))

    @property
    def title(self) -> str:
        *others, last = [change.title for change in self.changes] or ["the model as it is"]
        joint = ", and " if any(" and " in title for title in (*others, last)) else " and "
        text = ", ".join(others) + joint + last if others else last
        return text[0].upper() + text[1:]

    @property
    def code(self) -> str:
        model = "model"
        for change in self.changes:
            model = change.edit.code(model) if change.edit else model
        arguments = [model, target_code(self.options["target"])]
        for key, value in self.options.items():
            if key in ("sram", "flash") and value:
                arguments.append(f"{key}={value if value % KIB else f'{value // KIB}KiB'!r}")
            elif key != "target" and value not in (None, (), "performance"):
                arguments.append(f"{key}={list(value) if isinstance(value, tuple) else value!r}")
        return f"result = nv.compile({', '.join(arguments)})"


def _carried_pins(pins: Pins, before: Model, after: Model) -> tuple[int | str, ...]:
    """The user's pins on an edited model, in which operators have new indices or are gone."""
    indices = pinned_operators(before.graph, pins).operators
    nodes = [node for node in before.graph.nodes if node.sources[0] in indices]
    outputs = {node.output.name for node in nodes if node.outputs}
    # An edit may hand an operator's output the name that the application knows.
    renamed = [node.op for node in nodes if not node.outputs or node.output.name not in after.graph.tensors]
    pinned = [
        operator
        for operator, node in zip(after.operators, after.graph.nodes, strict=True)
        if operator.output in outputs or any(node.op is op for op in renamed)
    ]
    free_types = {operator.type for operator in after.operators if operator not in pinned}
    return tuple(dict.fromkeys(each.index if each.type in free_types else each.type for each in pinned))
