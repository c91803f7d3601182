"""The software on the host that loads a model and runs it."""

from collections.abc import Callable, Mapping

from npuviz.compiler.ir import Graph, Node, Tensor
from npuviz.compiler.targets.tflite_micro import arena, kernels, scratch
from npuviz.frozen import frozen


@frozen
class Runtime:
    """One under an operating system, which takes its own memory from the heap."""

    name: str
    links_kernels: bool = False
    """The firmware must register each kernel that the model uses."""
    npu_kernel: str | None = None
    """The custom operator that hands compiled code to the NPU."""
    has_kernel: Callable[[str], bool] | None = None
    """By an operator's type in the user's file. None if it has them all."""

    def missing_kernel(self, node: Node, file_type: str) -> str | None:
        """What it has no CPU kernel for, such as "CONV_2D with uint8 data". None if the node runs."""
        return file_type if self.has_kernel and not self.has_kernel(file_type) else None

    def scratch_bytes(self, node: Node) -> int:
        """What a CPU kernel takes from the arena while it runs."""
        return 0

    def custom_scratch_bytes(self, node: Node) -> int:
        """The same for its own kernel of a custom operator. This counts as bookkeeping, not in a schedule."""
        return 0

    def bookkeeping_bytes(self, graph: Graph) -> int:
        """An estimate of what it adds to the tensors and scratch of a partitioned graph."""
        return 0

    def tensor_bytes(self, graph: Graph, offsets: Mapping[Tensor, int]) -> int | None:
        """The tensors and scratch of a file, placed by this runtime around `offsets`. None if unknown."""
        return None


class _TfliteMicro(Runtime):
    def missing_kernel(self, node: Node, file_type: str) -> str | None:
        return kernels.missing_kernel(node)

    def scratch_bytes(self, node: Node) -> int:
        return scratch.scratch_bytes(node)

    def custom_scratch_bytes(self, node: Node) -> int:
        return scratch.custom_scratch_bytes(node)

    def bookkeeping_bytes(self, graph: Graph) -> int:
        on_cpu = [node for node in graph.nodes if node.device != "npu"]
        custom = max(map(scratch.custom_scratch_bytes, on_cpu), default=0)
        return arena.bookkeeping_bytes(graph) + arena.optimised_kernel_bytes(on_cpu) + custom

    def tensor_bytes(self, graph: Graph, offsets: Mapping[Tensor, int]) -> int:
        return arena.tensor_bytes(graph, offsets)


VENDOR_RUNTIME = Runtime("the vendor's runtime")
EXECUTORCH = Runtime("ExecuTorch")
LITERT = Runtime("LiteRT", npu_kernel="ethos-u")
TFLITE_MICRO = _TfliteMicro("TFLite Micro", links_kernels=True)
TFLITE_MICRO_WITH_ETHOS_U = _TfliteMicro("TFLite Micro", links_kernels=True, npu_kernel="ethos-u")
