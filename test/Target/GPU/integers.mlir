// Narrow integers, remainders and random bits become PTX that calls no library.
// RUN: scull-compile %s --target=cuda --emit=ptx -o - | FileCheck %s --implicit-check-not=.extern
// CHECK: .entry

func.func @main(%bytes: tensor<64xui8>, %x: tensor<64xf64>, %seed: tensor<i16>)
    -> (tensor<64xui8>, tensor<64xf64>) {
  %bits = scull.random_bits %seed : tensor<i16> to tensor<64xui8>
  %whole = scull.floor_divide %bits, %bytes : tensor<64xui8>
  %angle = scull.atan %x : tensor<64xf64>
  %rest = scull.remainder %x, %angle : tensor<64xf64>
  return %whole, %rest : tensor<64xui8>, tensor<64xf64>
}
