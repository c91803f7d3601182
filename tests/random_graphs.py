"""Small seeded graphs, of every topology, for property tests."""

import random

from npuviz.compiler import ops
from npuviz.compiler.builder.layers import GraphBuilder

_LARGEST_SIDE = 32
_MOST_CHANNELS = 48


def random_graph(seed, operators=8, dtype="int8"):
    """A graph of at least `operators` operators, and at most five more. LiteRT runs it once it is saved."""
    return _Grower(seed, dtype).grow(operators)


class _Grower:
    """Each motif takes an image and gives another. Whatever nothing reads in the end is an output."""

    def __init__(self, seed, dtype):
        self.random = random.Random(seed)
        self.builder = GraphBuilder(f"random_{seed}", dtype, seed)
        self.dtype = dtype
        self.images = []

    def grow(self, operators):
        motifs = {
            self.convolution: 6,
            self.depthwise: 3,
            self.pool: 3,
            self.activation: 3,
            self.padded: 2,
            self.residual: 3,
            self.diamond: 2,
            self.concatenation: 3,
            self.split: 2,
            self.crop: 1,
            self.upsample: 2,
            self.reshape: 1,
            self.scale: 1,
            self.gate: 1,
            self.grouped: 1,
            self.head: 1,
            self.float_detour: 1,
        }
        shape = (1, self.random.randint(5, 20), self.random.randint(5, 16), self.channels())
        self.images.append(self.builder.input(shape))
        while len(self.builder.nodes) < operators:
            x = self.images[-1] if self.chance(0.85) else self.pick(*self.images)
            [motif] = self.random.choices(list(motifs), list(motifs.values()))
            if (result := motif(x)) is not x:
                self.images.append(result)
        extra = [self.pick(*self.images[1:])] if len(self.images) > 2 and self.chance(0.15) else []
        return self.builder.graph(*self.builder.unread(), *extra)

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def channels(self):
        return self.pick(1, 3, 4, 8, 8, 12, 16, 16, 20, 32)

    def clamp(self):
        return self.pick(None, None, "relu", "relu6")

    def window(self, x):
        """A kernel, with a stride or a dilation, and a padding that leaves some output."""
        kernel = self.pick((1, 1), (3, 3), (3, 3), (2, 2), (5, 5), (1, 3), (3, 1))
        stride, dilation = self.pick((1, 1), (1, 1), (1, 1), (2, 1), (3, 1), ((2, 1), 1), (1, 2))
        fits = (max(kernel) - 1) * dilation < min(x.shape[1:3])
        padding = "valid" if fits and self.chance(0.3) else "same"
        return {"kernel": kernel, "stride": stride, "dilation": dilation, "padding": padding}

    def convolution(self, x):
        return self.builder.conv2d(x, self.channels(), activation=self.clamp(), **self.window(x))

    def depthwise(self, x):
        multiplier = self.pick(1, 4) if x.shape[3] == 1 else 1
        return self.builder.depthwise_conv2d(
            x, multiplier=multiplier, activation=self.clamp(), **self.window(x)
        )

    def grouped(self, x):
        # LiteRT has no grouped convolution in uint8.
        if x.shape[3] % 2 or x.shape[3] == 2 or self.dtype == "uint8":
            return x
        return self.builder.conv2d(x, self.pick(4, 8, 16), 3, groups=2, activation=self.clamp())

    def pool(self, x):
        window = self.pick(2, 3)
        padding = self.pick("same", "valid") if window <= min(x.shape[1:3]) else "same"
        layer = self.pick(self.builder.max_pool, self.builder.average_pool)
        return layer(x, window, stride=self.pick(1, 2), padding=padding)

    def activation(self, x):
        functions = ["relu", "relu", "leaky_relu"]
        if self.dtype != "int16":
            functions += ["relu6", "sigmoid", "tanh", "hard_swish", "silu"]
        return self.builder.activation(x, self.pick(*functions))

    def padded(self, x):
        x = self.builder.pad(x, self.pick(1, (0, 1, 0, 1), (2, 0), (1, 2, 2, 1)))
        return self.pick(self.convolution, self.depthwise, self.pool)(x)

    def branch(self, x, channels):
        """Something of the same height and width."""
        return self.builder.conv2d(x, channels, self.pick(1, 3), activation=self.clamp())

    def residual(self, x):
        y = self.branch(x, self.channels()) if self.chance(0.5) else x
        return self.builder.add(
            *self.random.sample([x, self.branch(y, x.shape[3])], 2), activation=self.clamp()
        )

    def diamond(self, x):
        channels = self.channels()
        join = self.pick(self.builder.add, self.builder.sub, self.builder.mul)
        return join(self.branch(x, channels), self.branch(x, channels))

    def concatenation(self, x):
        axis = self.pick(3, 3, 3, 1, 2)
        if x.shape[axis] > (_MOST_CHANNELS if axis == 3 else _LARGEST_SIDE // 2):
            return x
        parts = [self.branch(x, self.channels() if axis == 3 else x.shape[3]) for _ in range(self.pick(1, 2))]
        if len(parts) == 1 or self.chance(0.3):
            alike = [image for image in self.images if image.shape == x.shape]
            parts.insert(self.pick(0, 1), self.pick(x, *alike))
        return self.builder.concatenate(parts, axis)

    def split(self, x):
        axis = self.pick(3, 3, 1, 2)
        size = x.shape[axis]
        if size < 2:
            return x
        cut = self.random.randint(1, size - 1)
        first, second = self.builder.split(
            x, 2 if size % 2 == 0 and self.chance(0.6) else (cut, size - cut), axis
        )
        second = self.branch(second, second.shape[3])
        if self.chance(0.6):
            return self.builder.concatenate([first, second], axis)
        self.images.append(self.pool(first))
        return second

    def crop(self, x):
        begin = [0, *(self.random.randrange(size // 2 + 1) if size > 2 else 0 for size in x.shape[1:])]
        return self.builder.apply(
            "SLICE", x, begin, [size - start for size, start in zip(x.shape, begin, strict=True)]
        )

    def upsample(self, x):
        if max(x.shape[1:3]) > _LARGEST_SIDE // 2:
            return x
        method = self.pick("nearest", "nearest", "bilinear", "learnt")
        if method == "learnt":
            return self.builder.transpose_conv2d(x, self.channels(), self.pick(2, 3))
        return self.builder.upsample(x, method=method)

    def reshape(self, x):
        _, height, width, channels = x.shape
        if self.chance(0.3):
            return self.builder.transpose(x, (0, 2, 1, 3))
        if height % 2 == 0 and channels <= _MOST_CHANNELS // 2:
            return self.builder.reshape(x, (1, height // 2, width, channels * 2))
        return self.builder.reshape(x, (1, width, height, channels))

    def scale(self, x):
        per_channel = [self.random.uniform(0.5, 1.5) for _ in range(x.shape[3])]
        return self.pick(self.builder.mul, self.builder.add)(x, self.pick(0.75, per_channel))

    def gate(self, x):
        """Squeeze and excite, which needs all of `x` before it can give any."""
        return self.builder.mul(x, self.builder.conv2d(self.builder.mean(x, keep_dims=True), x.shape[3]))

    def head(self, x):
        scores = self.builder.dense(self.builder.mean(x), self.pick(2, 10))
        if self.chance(0.5):
            self.builder.softmax(scores)
        return x

    def float_detour(self, x):
        """Operators that an integer NPU leaves to the CPU."""
        if self.dtype == "float32":
            return self.builder.apply(ops.Neg(), x)
        return self.builder.quantise(self.builder.apply(ops.Neg(), self.builder.dequantise(x)))
