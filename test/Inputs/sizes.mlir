// Programs whose sizes are all unknown.

!row = tensor<?xf32>
!column = tensor<?x1xf32>
!matrix = tensor<?x?xf32>

// (x + y) - the sum of its row
func.func @centre(%x: !matrix, %y: !row) -> !matrix {
  %0 = scull.add %x, %y : (!matrix, !row) -> !matrix
  %1 = scull.reduce_sum %0 axes = [1], keepdims = true : (!matrix) -> !column
  %2 = scull.sub %0, %1 : (!matrix, !column) -> !matrix
  return %2 : !matrix
}

func.func @product(%x: !matrix, %y: !row) -> tensor<f32> {
  %0 = scull.mul %x, %y : (!matrix, !row) -> !matrix
  %1 = scull.reduce_sum %0 axes = [0, 1] : (!matrix) -> tensor<f32>
  return %1 : tensor<f32>
}

func.func @windows(%x: !matrix, %y: !row) -> (!matrix, !matrix, !row) {
  %part = scull.slice %x[1:-1, ::-2] : !matrix
  %top = scull.expand_dims %y axes = [0] : (!row) -> tensor<1x?xf32>
  %both = scull.concat %top, %x axis = 0 : (tensor<1x?xf32>, !matrix) -> !matrix
  %framed = scull.pad %both low = [0, 2], high = [1, 0] : !matrix
  %n = scull.dim %y axis = 0 : !row
  %indices = scull.iota sizes(%n) axis = 0 : !row
  return %part, %framed, %indices : !matrix, !matrix, !row
}
