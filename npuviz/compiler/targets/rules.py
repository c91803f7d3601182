"""The rule engine. A rule is declared once, and gives the check, the message, the hint and the docs row."""

import functools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ParamSpec, cast

from npuviz.compiler.ir import Graph, Node
from npuviz.compiler.ops import Opaque
from npuviz.compiler.targets.allowed import Allowed, Between, OneOf, shown
from npuviz.compiler.targets.operator_types import as_types, known_types, replacement_hint
from npuviz.compiler.targets.ruling import Level, Reason, Ruling
from npuviz.errors import NpuvizError, choose

__all__ = ["Between", "Caveat", "Fatal", "OneOf", "Rule", "RuleSet", "built_in"]

_MOST_VALUES_SHOWN = 4
MALFORMED = Reason(
    "well-formed",
    "Its tensors or options contradict its type, so no rule can be checked.",
    "inconsistent",
    "tensors and options that suit the operator",
    "The model's notes name the fault. Export the model again, with fixed shapes.",
)


@dataclass(frozen=True, eq=False)
class Rule:
    """One limit of an NPU.

    `Rule("pool window", lambda node: node.op.window, Between(1, 7), "Chain smaller pools.",
    operators="MAX_POOL_2D")` refuses a 9x9 pool with "Pool window is 9x9; allowed: 1 to 7."
    """

    what: str
    measure: Callable[[Node], Any]
    """Gives the actual value, a list of values that must all be allowed, or None where the rule is moot."""
    allowed: Allowed
    hint: str
    _: KW_ONLY
    operators: Sequence[str] = ()
    """The operator types that it applies to; by default all."""
    level: Level = Level.UNSUPPORTED
    """The ruling when it fails."""
    hint_for: Callable[[Node], str | None] | None = None
    """Gives a hint that suits this node better than `hint` does, or None."""
    id: str = ""
    """Keeps `name` the same when `what` is reworded. Every built-in rule has one."""

    def __post_init__(self) -> None:
        if not callable(self.measure):
            raise NpuvizError(f"Rule {self.what!r} needs a function of a node as its second argument.")
        if isinstance(self.allowed, str) or not hasattr(self.allowed, "__contains__"):
            raise NpuvizError(f"Rule {self.what!r} needs Between(...) or OneOf(...) as its third argument.")
        object.__setattr__(self, "operators", as_types(self.operators))
        refusals = (Level.UNSUPPORTED, Level.ESTIMATE_ONLY)
        object.__setattr__(self, "level", Level(choose("level", self.level, map(str, refusals))))

    @property
    def name(self) -> str:
        """What reports call it: its `id`, or else `what` in the form "pool-window"."""
        return self.id or re.sub(r"\W+", "-", self.what.casefold()).strip("-")

    def check(self, node: Node, graph: Graph | None = None) -> Reason | None:
        """Why the node breaks this rule; None if it does not."""
        try:
            measured = self._measured(node, graph)
            if measured is None:
                return None
            values = measured if isinstance(measured, list) else (measured,)
            refused = [value for value in values if value not in self.allowed]
        except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError) as error:
            raise NpuvizError(
                f"Rule {self.what!r} cannot measure a {node.type} operator ({error}). "
                "Check that operator's tensors, or limit the rule with operators=."
            ) from error
        return self._reason(node, refused) if refused else None

    def _measured(self, node: Node, graph: Graph | None) -> Any:
        return self.measure(node)

    def _reason(self, node: Node, refused: Sequence[object]) -> Reason:
        words = list(dict.fromkeys(map(shown, refused)))
        actual = ", ".join(words[:_MOST_VALUES_SHOWN]) + (", ..." if len(words) > _MOST_VALUES_SHOWN else "")
        message = f"{self.what[:1].upper()}{self.what[1:]} is {actual}; allowed: {self.allowed}."
        hint = (self.hint_for and self.hint_for(node)) or self.hint
        return Reason(self.name, message, actual, str(self.allowed), hint)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fatal(Rule):
    """A limit at which the vendor's compiler fails the whole model instead of falling back to the CPU."""

    warning: str
    while_reading: bool = False
    """It fails before its other checks; otherwise only on an operator that passed them all."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FatalInGraph(Fatal):
    """One that depends on an operator's surroundings. It also holds for types that the NPU lacks."""

    measure: Callable[..., Any]
    """Takes the node and its graph."""

    def _measured(self, node: Node, graph: Graph | None) -> Any:
        return None if graph is None else self.measure(node, graph)


@dataclass(frozen=True)
class Caveat:
    """A warning on operators that the rules accept."""

    text: str
    operators: Sequence[str] = ()
    applies: Callable[[Node], bool] | None = None


class RuleSet:
    """The operator types that an NPU runs, or None for all, and the rules that they must meet."""

    unread_sizes: Sequence[str] = ()
    """The types whose size the compiler takes from their output's shape, and not from their second input."""
    quantises_all: bool = False
    """The vendor's quantiser gives every operator an integer form, where TFLite's leaves some in float."""

    def __init__(
        self,
        operators: Iterable[str] | None,
        rules: Iterable[Rule] = (),
        *,
        caveats: Iterable[Caveat] = (),
        hints: Mapping[str, str] | None = None,
    ) -> None:
        """`hints` says, by type, what to do about an operator that is not among `operators`."""
        self.operators = None if operators is None else tuple(sorted(as_types(operators)))
        self.rules = tuple(rules)
        for rule in self.rules:
            if not isinstance(rule, Rule):
                raise NpuvizError(f"A RuleSet takes Rule objects, not {rule!r}.")
        self._caveats = tuple(caveats)
        self._hints = dict(hints or {})
        self._by_type: dict[str, tuple[Rule, ...]] = {}
        self._recipe: tuple[Callable[..., RuleSet], tuple[Any, ...]] | None = None

    @classmethod
    def accepting_all(cls) -> "RuleSet":
        return cls(None)

    def __repr__(self) -> str:
        count = "all" if self.operators is None else len(self.operators)
        return f"RuleSet({count} operator types, {len(self.rules)} rules)"

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self._recipe or super().__reduce_ex__(protocol)

    def rules_for(self, operator: str) -> tuple[Rule, ...]:
        if operator not in self._by_type:
            self._by_type[operator] = tuple(rule for rule in self.rules if _covers(rule, operator))
        return self._by_type[operator]

    def judge(self, node: Node, graph: Graph | None = None) -> Ruling:
        """The ruling on one operator, with every rule that it breaks."""
        rules = self.rules_for(node.type)
        if self.operators is not None and node.type not in self.operators:
            failed = _failed((rule for rule in rules if isinstance(rule, FatalInGraph)), node, graph)
            return Ruling(Level.UNSUPPORTED, (self._missing(node), *failed.values()), _stops(list(failed)))
        if self.operators is not None and _is_malformed(node):
            return Ruling(Level.UNSUPPORTED, (MALFORMED,))
        if not (failed := _failed(rules, node, graph)):
            return Ruling(warnings=self._warnings(node))
        estimable = all(rule.level is Level.ESTIMATE_ONLY for rule in failed)
        level = Level.ESTIMATE_ONLY if estimable else Level.UNSUPPORTED
        return Ruling(level, tuple(failed.values()), _stops(list(failed)))

    def as_imported(self, graph: Graph) -> Graph:
        """The graph that is judged. Override it for a compiler that converts a model as it reads it."""
        return graph

    def judge_graph(self, graph: Graph) -> dict[Node, Ruling]:
        """Every node's ruling. Override it for an NPU that takes some operators only in a pattern."""
        return {node: self.judge(node, graph) for node in graph.nodes}

    def markdown(self) -> str:
        """The support tables: the operators, then a row for each rule and each warning."""
        from npuviz.compiler.targets.rule_tables import support_tables

        return support_tables(self.operators, self.rules, self._caveats)

    def _missing(self, node: Node) -> Reason:
        custom = isinstance(node.op, Opaque) and node.op.custom
        actual = f"CUSTOM {node.op.name!r}" if custom else node.type
        allowed = "an operator that the NPU runs"
        hint = self._hints.get(node.type) or replacement_hint(node.type)
        return Reason("operator-type", f"{actual} is not {allowed}.", actual, allowed, hint)

    def _warnings(self, node: Node) -> tuple[str, ...]:
        relevant = (caveat for caveat in self._caveats if _covers(caveat, node.type))
        return tuple(caveat.text for caveat in relevant if caveat.applies is None or caveat.applies(node))


def _failed(rules: Iterable[Rule], node: Node, graph: Graph | None) -> dict[Rule, Reason]:
    return {rule: reason for rule in rules if (reason := rule.check(node, graph))}


def _is_malformed(node: Node) -> bool:
    """Readers make an operator of a known type opaque only when its tensors contradict that type."""
    return isinstance(node.op, Opaque) and node.type in known_types().values()


def _covers(declared: Rule | Caveat, operator: str) -> bool:
    return not declared.operators or operator in declared.operators


def _stops(failed: Sequence[Rule]) -> tuple[str, ...]:
    fatal = [rule for rule in failed if isinstance(rule, Fatal)]
    reached = fatal if len(fatal) == len(failed) else [rule for rule in fatal if rule.while_reading]
    return tuple(dict.fromkeys(rule.warning for rule in reached))


Arguments = ParamSpec("Arguments")


def built_in(factory: Callable[Arguments, RuleSet]) -> Callable[Arguments, RuleSet]:
    """Builds each rule set once, and pickles it as this call, since its measures are lambdas."""

    @functools.cache
    @functools.wraps(factory)
    def build(*arguments: Any, **named: Any) -> RuleSet:
        rules = factory(*arguments, **named)
        rules._recipe = (functools.partial(build, **named), arguments)
        return rules

    return cast(Callable[Arguments, RuleSet], build)
