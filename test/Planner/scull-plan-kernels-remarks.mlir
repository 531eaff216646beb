// RUN: scull-opt %s --scull-cpu-pipeline=compile-to=plan --remarks-filter=fusion \
// RUN:   --verify-diagnostics -o %t
// RUN: grep -v '// ' %s | scull-opt --scull-cpu-pipeline=compile-to=plan -o %t 2>&1 | count 0

!matrix = tensor<4096x1024xf32>

func.func @rows(%x: !matrix) -> !matrix {
  %minus = scull.neg %x : !matrix
  // expected-remark-re @below {{[Passed] Fused {{.*}}computed where it is used{{.*}}fused with 'scull.neg'}}
  %y = scull.softmax %minus : !matrix
  return %y : !matrix
}

func.func @columns(%x: !matrix) -> !matrix {
  %sum = scull.colwise_sum %x : (!matrix) -> tensor<1024xf32>
  // expected-remark-re @below {{[Missed] NotFused {{.*}}over the budget{{.*}}not fused with 'scull.colwise_sum'}}
  %y = scull.sub %x, %sum : (!matrix, tensor<1024xf32>) -> !matrix
  return %y : !matrix
}

func.func @one_op(%x: tensor<65536x1024xf32>) -> tensor<65536x1024xf32> {
  // expected-remark @below {{split into several kernels}}
  %y = scull.softmax %x axis = 0 : tensor<65536x1024xf32>
  return %y : tensor<65536x1024xf32>
}

func.func @siblings(%x: !matrix) -> (tensor<1024xf32>, tensor<4096xf32>) {
  %columns = scull.colwise_sum %x : (!matrix) -> tensor<1024xf32>
  // expected-remark @below {{one pass over a tensor serves both}}
  %rows = scull.rowwise_sum %x : (!matrix) -> tensor<4096xf32>
  return %columns, %rows : tensor<1024xf32>, tensor<4096xf32>
}

func.func @scan(%x: !matrix) -> !matrix {
  %exp = scull.exp %x : !matrix
  // expected-remark-re @below {{a kernel of its own{{.*}}not fused with 'scull.exp'}}
  %sums = scull.cumsum %exp axis = 1 : !matrix
  // expected-remark-re @below {{a kernel of its own{{.*}}not fused with 'scull.cumsum'}}
  %y = scull.tanh %sums : !matrix
  return %y : !matrix
}
