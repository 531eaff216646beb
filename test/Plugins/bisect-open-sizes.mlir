// Size-generic IR is judged at the sizes of the inputs, so that an innocent pass gets no blame.

// RUN: %fails "error: spoil-always in the tiles stage is the first" env SPOIL=cpu:tiles \
// RUN:   scull-run %s --plugin=%build/test/libscull-spoiler-plugin.so --target=spoilt \
// RUN:   --input={64x512,64x512}xf32=random --size-generic --bisect

func.func @main(%x: tensor<?x512xf32>, %y: tensor<?x512xf32>) -> tensor<?x512xf32> {
  %weights = scull.softmax %x axis = 1 : tensor<?x512xf32>
  %product = scull.mul %weights, %y : tensor<?x512xf32>
  return %product : tensor<?x512xf32>
}
