"""The software on the host that loads a model and runs it."""

from npuviz.frozen import frozen


@frozen
class Runtime:
    name: str
    links_kernels: bool = False
    """The firmware must register each kernel that the model uses."""
    npu_kernel: str | None = None
    """The custom operator that hands compiled code to the NPU."""


VENDOR_RUNTIME = Runtime("the vendor's runtime")
TFLITE_MICRO = Runtime("TFLite Micro", links_kernels=True)
TFLITE_MICRO_WITH_ETHOS_U = Runtime("TFLite Micro", links_kernels=True, npu_kernel="ethos-u")
