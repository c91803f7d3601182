"""Sizes that a model computes: carried through a change of input, made constant, and advised on."""

import pytest

import npuviz as nv
from tests.computed_sizes import KINDS, between_convolutions, with_computed_sizes
from tests.formats.tflite.files import packed, unpacked
from tests.litert import agrees, random_inputs, reference_interpreter, reference_tensors

U55 = "ethos-u55-128"


def _output(model):
    return reference_tensors(model.to_bytes(), random_inputs(model.graph))[model.outputs[0].name]


def _exported_with_open(axes, first_operator=0):
    """A resizing model whose images have stand-in sizes of 1 on these axes, from that operator on."""
    file = unpacked(between_convolutions("RESIZE_BILINEAR").to_bytes())
    main = file.subgraphs[0]
    written = [operator.outputs[0] for operator in main.operators[first_operator:]]
    for index in [*written, *([] if first_operator else main.inputs)]:
        if len((tensor := main.tensors[index]).shape) == 4:
            tensor.shapeSignature = [-1 if axis in axes else size for axis, size in enumerate(tensor.shape)]
            tensor.shape = list(map(abs, tensor.shapeSignature))
    return packed(file)


def test_a_given_input_size_passes_through_computed_sizes():
    contents = _exported_with_open((0, 1, 2))
    model = nv.load(contents, input_shapes={"input": (1, 12, 20, 3)})
    interpreter = reference_interpreter(contents)
    index = interpreter.get_input_details()[0]["index"]
    interpreter.resize_tensor_input(index, (1, 12, 20, 3))
    interpreter.allocate_tensors()
    interpreter.set_tensor(index, *(inputs := random_inputs(model.graph)))
    interpreter.invoke()
    result = nv.compile(model, U55)
    assert model.outputs[0].shape == (1, 24, 40, 4)
    assert agrees(
        result.simulate(inputs).outputs[0],
        interpreter.get_tensor(interpreter.get_output_details()[0]["index"]),
    )
    assert [partition.device for partition in result.partitions] == ["npu"]
    assert nv.run_vela(model, U55).cpu_operators == ()


def test_stand_in_shapes_after_a_computed_size_are_worked_out():
    model = nv.load(_exported_with_open((0, 1, 2), first_operator=4))
    assert model.outputs[0].shape == (1, 32, 32, 4)
    assert nv.check(model, U55).operators[-1].placement == "cpu"
    assert nv.run_vela(nv.fold_shapes(model), U55).cpu_operators == ()


@pytest.mark.parametrize("kind", KINDS)
def test_folding_leaves_the_layers_and_their_values(kind):
    model = between_convolutions(kind)
    folded = nv.fold_shapes(model)
    assert [operator.type for operator in folded.operators] == ["CONV_2D", kind, "CONV_2D"]
    assert agrees(_output(folded), _output(model))


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_with_computed_sizes_can_be_resized(kind):
    model = between_convolutions(kind)
    assert _output(nv.resize_input(model, 32)).size == 4 * _output(model).size


def test_folding_needs_something_to_fold_and_a_known_input_size():
    with pytest.raises(nv.NpuvizError, match="computes no sizes"):
        nv.fold_shapes(nv.example("resnet8"))
    with pytest.raises(nv.NpuvizError, match="input_shapes"):
        nv.fold_shapes(_exported_with_open((0, 1, 2)))


def test_the_first_advice_for_a_keras_unet_is_to_fold_its_sizes():
    first = nv.advise(with_computed_sizes(nv.example("unet", size=32)), U55)[0]
    assert first.changes == ("shapes",)
    assert first.result.vela.cpu_operators == ()
