// Small programs for the tests of the tools, which choose one with --entry.

!t = tensor<2xf32>

func.func @main(%x: !t, %y: !t) -> (!t, !t) {
  %sum = scull.add %x, %y : !t
  %difference = scull.sub %x, %y : !t
  return %sum, %difference : !t, !t
}

func.func @negate(%x: !t) -> !t {
  %0 = scull.neg %x : !t
  return %0 : !t
}

func.func @kinds(%a: tensor<bf16>, %b: tensor<2x2xi64>, %c: tensor<3xi1>, %d: tensor<0xf64>)
    -> (tensor<bf16>, tensor<2x2xi64>, tensor<3xi1>, tensor<0xf64>) {
  return %a, %b, %c, %d : tensor<bf16>, tensor<2x2xi64>, tensor<3xi1>, tensor<0xf64>
}

func.func @large(%x: tensor<300x400xf32>) -> tensor<300x400xf32> {
  %0 = scull.neg %x : tensor<300x400xf32>
  return %0 : tensor<300x400xf32>
}

func.func @renorm(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %0 = scull.renorm %x p = 2, axis = 0, max_norm = 5 : tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}
