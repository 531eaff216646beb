// A rule that depends on a `?` is enforced by the reference, by the JIT and by code that was
// compiled before the sizes were known.

// DEFINE: %{entry} =
// DEFINE: %{inputs} =
// DEFINE: %{refuses} = scull-run %s --entry=%{entry} --compile-to=llvm > %t.mlir \
// DEFINE:   && %fails "'scull.%{entry}' op" scull-run %t.mlir %{inputs} \
// DEFINE:   && %fails "'scull.%{entry}' op" scull-run %s --entry=%{entry} %{inputs} \
// DEFINE:   && %fails "'scull.%{entry}' op" scull-run %s --entry=%{entry} %{inputs} --target=reference

!some = tensor<?xf32>

// REDEFINE: %{entry} = same_shape
// REDEFINE: %{inputs} = --input=1xf32=1 --input=3xf32=1
// RUN: %{refuses}
func.func @same_shape(%x: !some, %y: !some) -> !some {
  %0 = scull.same_shape %x, %y : !some
  return %0 : !some
}

// REDEFINE: %{entry} = window
// REDEFINE: %{inputs} = --input=5xf32=1
// RUN: %{refuses}
// REDEFINE: %{inputs} = --input=0xf32=1
// RUN: %{refuses}
func.func @window(%x: !some) -> tensor<3xf32> {
  %one = arith.constant 1 : index
  %0 = scull.window %x at(%one) steps = [2] : !some to tensor<3xf32>
  return %0 : tensor<3xf32>
}

// REDEFINE: %{entry} = place
// REDEFINE: %{inputs} = --input=3xf32=1 --input=8xf32=1
// RUN: %{refuses}
// REDEFINE: %{inputs} = --input=1xf32=1 --input=1xf32=1
// RUN: %{refuses}
func.func @place(%x: !some, %base: !some) -> !some {
  %one = arith.constant 1 : index
  %0 = scull.place %x in %base at(%one) steps = [-1] : !some
  return %0 : !some
}

// REDEFINE: %{entry} = slice
// REDEFINE: %{inputs} = --input=2xf32=1
// RUN: %{refuses}
func.func @slice(%x: !some) -> tensor<3xf32> {
  %0 = scull.slice %x[:3] : (!some) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

func.func private @negate(%x: !some) -> !some {
  %0 = scull.neg %x : !some
  return %0 : !some
}

// A cotangent or a tangent does not broadcast.
// REDEFINE: %{entry} = vjp
// REDEFINE: %{inputs} = --input=3xf32=1 --input=1xf32=1
// RUN: %{refuses}
func.func @vjp(%x: !some, %d: !some) -> !some {
  %0 = scull.vjp @negate(%x) wrt = [0] cotangents(%d : !some) : (!some) -> !some
  return %0 : !some
}

// REDEFINE: %{entry} = jvp
// RUN: %{refuses}
func.func @jvp(%x: !some, %d: !some) -> !some {
  %0 = scull.jvp @negate(%x) wrt = [0] tangents(%d : !some) : (!some) -> !some
  return %0 : !some
}
