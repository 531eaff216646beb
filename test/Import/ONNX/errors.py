# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Nodes that break ONNX's rules, or need what Scull lacks."""

import subprocess

from onnx_text import save

INPUTS = (
    "float[2, 3] x, float[4] v, float[1, 2, 4, 4] image, float[2, 2, 3, 3] filter, "
    "float[N, 3] open, float[2, 1, 3] steps, int64[2] i, int64 n, bool c, uint8[1, 1, 2, 2] bytes"
)
CONSTANTS = {"zero": 0, "one": 1, "two": 2, "nine": 9, "no": False, "yes": True, "half": 0.5}
LISTS = {"zeros": [0, 0], "first": [0], "twos": [2, 2], "free": [-1, -1], "minus": [-2]}
SCALES = {"same": [1.0, 1.0], "flat": [1.0, 0.0], "twice": [1.0, 1.0, 2.0, 2.0]}


def body(nodes, outputs="float[4] o", inputs="int64 k, bool go, float[4] s"):
    return f"body = b ({inputs}) => ({outputs}) {{ {nodes} }}"


def branches(first, second, outputs="t"):
    return (
        f"then_branch = a () => ({outputs}) {{ {first} }}, else_branch = b () => (e) {{ {second} }}"
    )


KEEPS = "on = Identity(go)\n o = Neg(s)"
RNN = "w = ConstantOfShape(sizes)\n y = RNN<hidden_size = 3, {}>(steps, w, w)"
HEADS = "y = Attention{}(image, image, image{})"
CASES = {
    # Graphs.
    "nothing gives the value 'nowhere'": "y = Neg(nowhere)",
    "two nodes give the value 'y'": "y = Neg(x)\n y = Abs(x)",
    "its nodes form a cycle": "y = Neg(z)\n z = Neg(y)",
    "its output 0 is not a tensor": "y = SequenceConstruct(x)",
    "Scull does not give its output 1": "z, y = Neg(x)",
    # Operands and attributes.
    "node 'sum' (Add): ": "[sum] y = Add(x, v)",
    "(Add): a tensor is needed where it has nothing": "y = Add(x)",
    "a tensor is needed where it has": "s = SequenceConstruct(x)\n y = Neg(s)",
    "a list is needed where it has": "y = SequenceAt(x, zero)",
    "its sequence has no position 9": "s = SequenceConstruct(x)\n y = SequenceAt(s, nine)",
    "a tensor of rank 2 has no axis 5": "y = Softmax<axis = 5>(x)",
    "a tensor of rank 2 is needed": "y = Gemm(x, v)",
    "the axis 0 is named twice": "y = ReduceSum(x, zeros)",
    "its attribute 'axis' must be": 'y = Softmax<axis = "last">(x)',
    "its attribute 'mode' is 'mirror', but Scull knows only": 'y = Pad<mode = "mirror">(v, zeros)',
    "integers are needed where it has": "y = Reshape(x, same)",
    "one number is needed where it has": "y, z = TopK(x, twos)",
    "a size that is open must be known here": "y = CumProd(open, zero)",
    "depends on a size that is open": "s = Shape(open)\n f = Cast<to = 1>(s)\n y = Resize(x, , f)",
    # Shapes.
    "only one size may be -1": "y = Reshape(x, free)",
    "a size must not be negative": "y = ConstantOfShape(minus)",
    "so it cannot be squeezed": "y = Squeeze(x, first)",
    "its parts add up to 4, not 3": "y, z = Split<axis = 1>(x, twos)",
    "its pads must have 4": "y = Pad(x, zeros)",
    "a step must not be 0": "y = Range(zero, nine, zero)",
    "there is nothing to join": "s = SequenceEmpty()\n y = ConcatFromSequence<axis = 0>(s)",
    "do not fit a tensor of rank 1": "y = GatherND(v, i)",
    "where a letter is needed": 'y = Einsum<equation = "i1->i">(x)',
    "its equation has 2": 'y = Einsum<equation = "ij,jk->ik">(x)',
    # Images.
    "an image has a batch, channels": "y = MaxPool<kernel_shape = [2]>(x)",
    "the shape of its kernel is missing": "y = Conv<kernel_shape = [2, 2]>(image, filter)",
    "'strides' must have 2 elements, not 1": "y = Conv<strides = [1]>(image, filter)",
    "'strides' must be from 1 to 2^24, not 0": "y = Conv<strides = [0, 1]>(image, filter)",
    "divide by different counts": "y = AveragePool<kernel_shape = [2, 2], dilations = [2, 2], "
    "ceil_mode = 1, count_include_pad = 1>(image)",
    "it has 2 scales for 4 axes": "y = Resize(image, , same)",
    "a scale must be positive": "y = Resize(x, , flat)",
    "it blends integers": 'y = Resize<mode = "linear">(bytes, , twice)',
    "a coordinate for each of 1 to 3": "y = GridSample(x, x)",
    # Layers.
    "in training it draws random numbers": "y = Dropout(x, half, yes)",
    "Scull has no activation 'Gelu'": RNN.format('activations = ["Gelu"]'),
    "too few activations": RNN.format('direction = "bidirectional", activations = ["Tanh"]'),
    "must be from 0 to 3": "y, k, u, z = Attention<qk_matmul_output_mode = 7>(image, image, image)",
    "both a past and the lengths": HEADS.format("", ", , image, image, i"),
    "its operands must be 8-bit integers": "y = MatMulInteger(x, x)",
    "the parts of complex numbers": "y = DFT(steps, , two)",
    # Control flow.
    "which must be the same": f"y = If<{branches('t = Neg(x)', 'e = Neg(v)')}>(c)",
    "its branches give 2 and 1 values": "y = If<"
    + branches("t = Neg(x)\n u = Abs(x)", "e = Neg(x)", "t, u")
    + ">(c)",
    "a list of tensors cannot pass through": "s = If<"
    + branches("t = SequenceConstruct(x)", "e = SequenceConstruct(x)")
    + ">(c)\n y = SequenceAt(s, zero)",
    "must keep its type": "y = Loop<"
    + body("on = Identity(go)\n o = Concat<axis = 0>(s, s)", "bool on, o")
    + ">(n, , v)",
    "depends on when its loop ends": "z, y = Loop<"
    + body("m = ReduceSum(s)\n on = IsNaN(m)\n o = Neg(s)\n p = Abs(s)", "bool on, o, p")
    + ">(nine, yes, v)",
    "it never ends": f"y = Loop<{body(KEEPS, 'bool on, o')}>(, , v)",
    "a graph that takes 3 inputs is given 4": f"y = Loop<{body(KEEPS, 'on, o, o')}>(n, , v, v)",
    "its body has too few outputs": f"y = Loop<{body(KEEPS, 'on')}>(n, , v)",
    "it must scan some": f"y = Scan<num_scan_inputs = 0, {body('o = Neg(s)', 'o', 's')}>(v)",
}


def fail(nodes, *messages, inputs=INPUTS, opset=26):
    constants = CONSTANTS | LISTS | SCALES | {"sizes": [1, 3, 3]}
    path = save("m.onnx", f"m ({inputs}) => (y) {{\n{nodes}\n}}", opset=opset, **constants)
    result = subprocess.run(["scull-translate", path], capture_output=True, text=True, check=False)
    if result.returncode == 1 and all(message in result.stderr for message in messages):
        return []
    return [f"wanted {messages}, got {result.returncode}: {result.stderr}"]


faults = [fault for message, nodes in CASES.items() for fault in fail(nodes, message)]
faults += fail(
    "[one] a = Unique(x)\n b = Unique(v)\n [mine] c2 = local.Magic(x)\n y = Relu<leak = 1>(x)",
    "Unique (2, as in 'one')",
    "local.Magic (1, as in 'mine'): Scull has no such op",
    "Relu (1, as in 'y')",
    "'leak'",
)
faults += fail("y = Identity(s)", "Scull has no string", inputs="string[2] s")
faults += fail("y = Neg(x)", "the rank of its input 'x' open", inputs="float[] x")
faults += fail("y = CumProd(open, zero)", "--shape may help")
faults += fail("y = Reshape(x, i)", "'i'")
faults += fail("y = Neg(x)", "it has opset 6", "version_converter", opset=6)
faults += fail("y = Neg(x)", "it has opset 99", opset=99)
faults += fail(f"y = Scan<num_scan_inputs = 1, {body('o = Neg(s)')}>(, v)", "opset 9", opset=8)
faults += fail("y = BatchNormalization<spatial = 0>(x, v, v, v, v)", "before opset 14", opset=7)
assert not faults, "\n".join(faults)
