"""A target's verdict on each operator."""

from collections.abc import Sequence

from npuviz.compiler.partition.pins import pinned_operators
from npuviz.compiler.targets import Target, option_choices
from npuviz.results import Support, check
from npuviz.results.records import Operator
from npuviz.results.table import plain
from npuviz.views import palette, wording
from npuviz.views.causes import cpu_causes
from npuviz.views.colouring import support_colourings
from npuviz.views.explorer.common import Data, Subject, chip, heading, support_of

# The header has room for one option beside the target. This is the one that moves the SRAM figure most.
_LEADING_OPTION = "memory_mode"
_ESTIMATED_TYPES = (("", "as in the file"), "int8", "uint8", "float16")


def support_data(support: Support, drawn: Support) -> Data:
    """`drawn` has a compiled file's layers as its operators, or the placement of the vendor's compiler."""
    pinned = pinned_operators(drawn.model.graph, drawn.cpu).operators
    is_float = not support.precompiled and _computes_in_floats(support)
    return {
        "target": _target(support.target),
        "operators": [_operator(operator, operator.index in pinned) for operator in drawn.operators],
        "partitions": drawn.partitions.to_dicts(),
        "groups": _groups(drawn),
        "verdict": _verdict(support, drawn),
        "noun": "operator" if drawn.model is support.model else "layer",
        "notes": support.notes,
        "colourings": {name: each._asdict() for name, each in support_colourings(drawn).items()},
        "is_compiled": support.precompiled is not None,
        "quantise": {"choices": _ESTIMATED_TYPES, "chosen": support.quantise or ""} if is_float else None,
        "can_quantise": is_float and support.quantise is None and support.target.has_npu,
    }


def verdicts(subject: Subject, targets: Sequence[str]) -> Data:
    """Where other targets would place each operator."""
    own = support_of(subject)
    checked = (check(own.model, name, cpu=own.cpu, quantise=own.quantise) for name in targets)
    return {
        "verdicts": [
            {"target": other.target.name, "operators": list(map(_placement, other.operators))}
            for other in checked
        ]
    }


def _target(target: Target) -> Data:
    options = [
        {
            "name": name,
            "title": heading(name),
            "choices": list(map(str, choices)),
            "chosen": choices.index(target.parameters[name])
            if target.parameters.get(name) in choices
            else -1,
        }
        for name, choices in option_choices(target).items()
    ]
    return {
        "name": target.name,
        "description": target.description,
        "accuracy": target.accuracy,
        "assumed": [f"{sentence}." for sentence in target.board.assumed.values()] if target.board else [],
        "options": sorted(options, key=lambda option: option["name"] != _LEADING_OPTION),
    }


def _placement(operator: Operator) -> Data:
    return {"placement": operator.placement, "reasons": plain(operator.reasons)}


def _operator(operator: Operator, is_pinned: bool) -> Data:
    on_npu = operator.placement == "npu"
    standing = "" if on_npu or not operator.supported else ", though the NPU supports it"
    return _placement(operator) | {
        "partition": operator.partition,
        "colour": palette.partition_colour(operator.placement, operator.partition),
        "summary": f"Partition {operator.partition}{standing}",
        "warnings": operator.warnings,
        "root_cause": operator.root_cause,
        "pinned": is_pinned,
    }


def _groups(support: Support) -> list[Data]:
    groups = [
        {
            "title": f"On the CPU because of {_culprits(roots)}",
            "reasons": plain(reasons),
            "device": "cpu",
            "operators": [operator.index for operator in (*roots, *followers)],
        }
        for roots, followers, reasons in cpu_causes(support.operators)
    ]
    on_npu = [operator.index for operator in support.operators if operator.placement == "npu"]
    return [*groups, {"title": "On the NPU", "reasons": [], "device": "npu", "operators": on_npu}]


def _culprits(roots: Sequence[Operator]) -> str:
    return wording.operator_name(roots[0]) if len(roots) == 1 else wording.type_counts(roots, limit=3)


def _verdict(support: Support, drawn: Support) -> Data:
    sentence, noun = wording.placement(support), "operator"
    if drawn.model is not support.model:
        support, noun = drawn, "layer"
    elif support.precompiled or not support.target.has_npu:
        return chip(sentence.rstrip("."))
    uses_npu = any(operator.placement == "npu" for operator in support.operators)
    return chip(wording.on_the_npu(support, noun), None if uses_npu else False, sentence)


def _computes_in_floats(support: Support) -> bool:
    """Some layer with weights does, in the file itself."""
    nodes = support.model.graph.nodes
    return any(node.op.weight_ports and node.outputs and node.output.is_float for node in nodes)
