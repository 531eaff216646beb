// Ops on whole tensors, and reads at computed indices.
// RUN: %each %checked
// RUN: %if opencl %{ %each --target=opencl %checked %}
// RUN: %each --target=xpu-sim %checked

#id = affine_map<(i, j) -> (i, j)>
!m = tensor<5x7xf32>

func.func @arithmetic(%x: !m, %y: !m, %c: tensor<i1>) -> (!m, tensor<5x7xi32>) {
  %two = arith.constant dense<2.0> : !m
  %sum = arith.addf %x, %two : !m
  %less = arith.cmpf olt, %sum, %y : !m
  %exp = math.exp %y : !m
  %chosen = arith.select %less, %sum, %exp : tensor<5x7xi1>, !m
  %flag = tensor.extract %c[] : tensor<i1>
  %out = arith.select %flag, %chosen, %x : !m
  %bits = tensor.bitcast %x : !m to tensor<5x7xi32>
  return %out, %bits : !m, tensor<5x7xi32>
}

func.func @pad_by_formula(%x: !m) -> tensor<8x9xf32> {
  %padded = tensor.pad %x low[1, 0] high[2, 2] {
  ^bb0(%i: index, %j: index):
    %sum = arith.addi %i, %j : index
    %integer = arith.index_cast %sum : index to i32
    %real = arith.sitofp %integer : i32 to f32
    tensor.yield %real : f32
  } : !m to tensor<8x9xf32>
  return %padded : tensor<8x9xf32>
}

func.func @join(%x: !m, %y: tensor<5x2xf32>, %none: tensor<5x0xf32>) -> tensor<5x16xf32> {
  %all = tensor.concat dim(1) %x, %none, %y, %x
      : (!m, tensor<5x0xf32>, tensor<5x2xf32>, !m) -> tensor<5x16xf32>
  return %all : tensor<5x16xf32>
}

func.func @elements(%x: !m, %at: tensor<i64>) -> (tensor<2x2xf32>, !m, tensor<3xf32>, tensor<2xf32>) {
  %c1 = arith.constant 1 : index
  %word = tensor.extract %at[] : tensor<i64>
  %i = arith.index_cast %word : i64 to index
  %a = tensor.extract %x[%i, %c1] : !m
  %b = math.tanh %a : f32
  %square = tensor.from_elements %a, %b, %b, %a : tensor<2x2xf32>
  %changed = tensor.insert %b into %x[%c1, %i] : !m
  %splat = tensor.splat %a : tensor<3xf32>
  %part = tensor.extract_slice %x[%i, %i] [1, 2] [1, 3] : !m to tensor<2xf32>
  return %square, %changed, %splat, %part : tensor<2x2xf32>, !m, tensor<3xf32>, tensor<2xf32>
}

func.func @reshape(%x: !m) -> tensor<7x5xf32> {
  %shape = arith.constant dense<[7, 5]> : tensor<2xi64>
  %y = tensor.reshape %x(%shape) : (!m, tensor<2xi64>) -> tensor<7x5xf32>
  return %y : tensor<7x5xf32>
}

func.func @index_with_division(%x: tensor<3x4xf32>, %like: !m) -> !m {
  %y = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i floordiv 2, j mod 4)>, #id],
                       iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<3x4xf32>) outs(%like : !m) {
  ^bb0(%in: f32, %out: f32):
    %sum = arith.addf %in, %out : f32
    linalg.yield %sum : f32
  } -> !m
  return %y : !m
}

// The read and the assertion count only where their branch is taken.
func.func @branch_in_body(%x: !m) -> !m {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %transposed = linalg.generic {indexing_maps = [#id], iterator_types = ["parallel", "parallel"]}
      outs(%x : !m) {
  ^bb0(%own: f32):
    %i = linalg.index 0 : index
    %j = linalg.index 1 : index
    %rows = tensor.dim %x, %c0 : !m
    %inside = arith.cmpi ult, %j, %rows : index
    %value = scf.if %inside -> f32 {
      cf.assert %inside, "never"
      %other = tensor.extract %x[%j, %i] : !m
      scf.yield %other : f32
    } else {
      %power = scf.for %k = %c0 to %c3 step %c1 iter_args(%so_far = %own) -> f32 {
        %next = arith.mulf %so_far, %own : f32
        scf.yield %next : f32
      }
      scf.yield %power : f32
    }
    linalg.yield %value : f32
  } -> !m
  return %transposed : !m
}

func.func @read_of_a_window(%x: !m, %at: tensor<6xi32>) -> tensor<6xf32> {
  %window = tensor.extract_slice %x[1, 1] [2, 3] [2, 2] : !m to tensor<2x3xf32>
  %y = tensor.generate {
  ^bb0(%i: index):
    %word = tensor.extract %at[%i] : tensor<6xi32>
    %j = arith.index_cast %word : i32 to index
    %element = tensor.extract %window[%j, %j] : tensor<2x3xf32>
    tensor.yield %element : f32
  } : tensor<6xf32>
  return %y : tensor<6xf32>
}

func.func @pack(%x: !m) -> (tensor<3x2x2x4xf32>, !m) {
  %zero = arith.constant 0.0 : f32
  %empty = tensor.empty() : tensor<3x2x2x4xf32>
  %packed = linalg.pack %x padding_value(%zero : f32) inner_dims_pos = [0, 1] inner_tiles = [2, 4]
      into %empty : !m -> tensor<3x2x2x4xf32>
  %like = tensor.empty() : !m
  %back = linalg.unpack %packed inner_dims_pos = [0, 1] inner_tiles = [2, 4]
      into %like : tensor<3x2x2x4xf32> -> !m
  return %packed, %back : tensor<3x2x2x4xf32>, !m
}

func.func @resource(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<3xi1>) {
  %w = arith.constant dense_resource<weights> : tensor<2xf32>
  %mask = arith.constant dense_resource<mask> : tensor<3xi1>
  %y = arith.mulf %x, %w : tensor<2xf32>
  return %y, %mask : tensor<2xf32>, tensor<3xi1>
}

{-# dialect_resources: {builtin: {weights: "0x040000000000803F00000040", mask: "0x01000000010001"}} #-}
