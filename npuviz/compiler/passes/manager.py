"""Runs the passes in order and records what each one changed."""

from collections.abc import Callable, Iterable
from functools import partial

from npuviz.compiler.ir import Graph
from npuviz.compiler.passes.concat_views import concat_views
from npuviz.compiler.passes.execution_method import execution_method
from npuviz.compiler.passes.grouped_convolution import grouped_convolution
from npuviz.compiler.passes.in_place import in_place
from npuviz.compiler.passes.node_fusion import node_fusion
from npuviz.compiler.passes.records import Outcome, PassRecord
from npuviz.compiler.passes.split_views import split_views
from npuviz.compiler.passes.synthetic_quantisation import synthetic_quantisation
from npuviz.compiler.passes.validator import Validator
from npuviz.errors import choose

_FIRST_PASS = "synthetic_quantisation"
_AFTER_PARTITIONING = {
    "node_fusion": node_fusion,
    "grouped_convolution": grouped_convolution,
    "in_place": in_place,
    "concat_views": concat_views,
    "split_views": split_views,
    "execution_method": execution_method,
}
PASS_NAMES = (_FIRST_PASS, *_AFTER_PARTITIONING)


class PassManager:
    def __init__(self, skip: str | Iterable[str] = ()) -> None:
        names = [skip] if isinstance(skip, str) else skip
        self.skip = frozenset(choose("pass", name, PASS_NAMES) for name in names)

    def run_before_partitioning(
        self, graph: Graph, quantise: str | None = None, per_channel: bool = True, everything: bool = False
    ) -> tuple[Graph, tuple[PassRecord, ...]]:
        """Synthetic quantisation, which counts as skipped unless `quantise` names a type."""
        if quantise is None:
            return graph, (PassRecord(_FIRST_PASS, True, graph, graph),)
        dtype = choose("type to quantise to", quantise, ("int8", "uint8", "float16"))
        rewrite = partial(synthetic_quantisation, dtype=dtype, per_channel=per_channel, everything=everything)
        record = self._run(_FIRST_PASS, rewrite, graph)
        return record.after, (record,)

    def run_after_partitioning(
        self, graph: Graph, validator: Validator
    ) -> tuple[Graph, tuple[PassRecord, ...]]:
        """The other six, on nodes that are in run order and know their partition and device."""
        records = []
        for name, rewrite in _AFTER_PARTITIONING.items():
            records.append(self._run(name, partial(rewrite, validator=validator), graph))
            graph = records[-1].after
        return graph, tuple(records)

    def _run(self, name: str, rewrite: Callable[[Graph], Outcome], graph: Graph) -> PassRecord:
        if name in self.skip:
            return PassRecord(name, True, graph, graph)
        after, changes = rewrite(graph)
        return PassRecord(name, False, graph, after, tuple(changes))
