// RUN: scull-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expected ::mlir::scull::xpu::Space to be one of: global, shared, local}}
// expected-error @below {{failed to parse XPU_SpaceAttr parameter}}
func.func private @unknown_space(memref<4xf32, #xpu.space<cache>>)

// -----

func.func @grid_without_clusters() {
  %c = arith.constant 0 : index
  // expected-error @below {{needs 1 to 255 clusters, but has 0}}
  xpu.grid %c {
  }
  return
}

// -----

func.func @grid_with_too_many_clusters() {
  %c = arith.constant 256 : index
  // expected-error @below {{needs 1 to 255 clusters, but has 256}}
  xpu.grid %c {
  }
  return
}

// -----

func.func @grid_with_arguments(%i: index) {
  // expected-error @below {{region should have no arguments}}
  xpu.grid %i {
  ^bb0(%x: index):
  }
  return
}

// -----

func.func @grid_with_two_blocks(%i: index) {
  // expected-error @below {{expects region #0 to have 0 or 1 blocks}}
  xpu.grid %i {
    cf.br ^bb1
  ^bb1:
    cf.br ^bb1
  }
  return
}

// -----

func.func @grid_in_a_grid(%i: index) {
  xpu.grid %i {
    // expected-error @below {{it is outside every xpu.kernel and xpu.grid}}
    xpu.grid %i {
    }
  }
  return
}

// -----

xpu.kernel @outer() {
  // expected-error @below {{it is outside every xpu.kernel and xpu.grid}}
  xpu.kernel @inner() {
  }
}

// -----

// expected-error @below {{argument 1 must be an integer or a dense 1-D memref in global memory, but is}}
xpu.kernel @float(%size: index, %x: f32) {
}

// -----

!local = memref<32xf32, #xpu.space<local>>

// expected-error @below {{argument 1 must be an integer or a dense 1-D memref in global memory, but is}}
xpu.kernel @local_memory(%size: index, %x: !local) {
}

// -----

// expected-error @below {{argument 1 must be an integer or a dense 1-D memref in global memory, but is}}
xpu.kernel @host_memory(%size: index, %x: memref<?xf32>) {
}

// -----

// expected-error @below {{argument 1 must be an integer or a dense 1-D memref in global memory, but is}}
xpu.kernel @two_dimensions(%size: index, %x: memref<4x8xf32, #xpu.space<global>>) {
}

// -----

!global = memref<?xf32, #xpu.space<global>>

xpu.kernel @global_load(%x: !global, %i: index) {
  // expected-error @below {{touches global memory, which only DMA reaches}}
  %0 = memref.load %x[%i] : !global
}

// -----

!global = memref<?xf32, #xpu.space<global>>

xpu.kernel @global_store(%x: !global, %i: index) {
  %zero = arith.constant 0.0 : f32
  // expected-error @below {{touches global memory, which only DMA reaches}}
  memref.store %zero, %x[%i] : !global
}

// -----

%outside = arith.constant 1 : index
// expected-note @below {{required by region isolation constraints}}
xpu.kernel @captures() {
  // expected-error @below {{using value defined outside the region}}
  %0 = arith.addi %outside, %outside : index
}

// -----

// expected-note @below {{see existing symbol definition here}}
xpu.kernel @twice() {
}
// expected-error @below {{redefinition of symbol}}
xpu.kernel @twice() {
}

// -----

xpu.kernel @kernel() {
}

func.func @launch_with_too_many_clusters() {
  %c = arith.constant 256 : index
  // expected-error @below {{needs 1 to 255 clusters, but has 256}}
  xpu.launch @kernel clusters %c ()
  return
}

// -----

func.func @launch_of_a_function(%i: index) {
  // expected-error @below {{@launch_of_a_function is not an xpu.kernel}}
  xpu.launch @launch_of_a_function clusters %i ()
  return
}

// -----

xpu.kernel @kernel(%size: index) {
}

func.func @launch_with_other_arguments(%i: index, %n: i32) {
  // expected-error @below {{must pass the kernel's arguments, which are ('index')}}
  xpu.launch @kernel clusters %i (%n) : i32
  return
}

// -----

xpu.kernel @kernel() {
}

func.func @launch_in_a_grid(%i: index) {
  xpu.grid %i {
    // expected-error @below {{it is outside every xpu.kernel and xpu.grid}}
    xpu.launch @kernel clusters %i ()
  }
  return
}

// -----

func.func @core_id_on_the_host() {
  // expected-error @below {{it is inside an xpu.kernel or an xpu.grid}}
  %0 = xpu.core_id
  return
}

// -----

func.func @cluster_id_on_the_host() {
  // expected-error @below {{it is inside an xpu.kernel or an xpu.grid}}
  %0 = xpu.cluster_id
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>

func.func @array_on_the_host() {
  // expected-error @below {{it is inside an xpu.kernel or an xpu.grid}}
  %0 = xpu.array "x" : !local
  return
}

// -----

func.func @fence_on_the_host() {
  // expected-error @below {{it is inside an xpu.kernel or an xpu.grid}}
  xpu.fence all
  return
}

// -----

func.func @barrier_on_the_host() {
  // expected-error @below {{it is inside an xpu.kernel or an xpu.grid}}
  xpu.barrier
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>

func.func @exchange_on_the_host(%local: !local, %i: index) {
  // expected-error @below {{it is inside an xpu.kernel or an xpu.grid}}
  xpu.all_reduce addf %local peer %i of %i team %i of %i : !local
  return
}

// -----

func.func @vector_on_the_host(%f: f32) {
  // expected-error @below {{it is inside an xpu.kernel or an xpu.grid}}
  %0 = xpu.vsplat %f : f32
  return
}

// -----

func.func @global_array(%i: index) {
  xpu.grid %i {
    // expected-error @below {{result #0 must be dense 1-D memref in local or shared memory}}
    %0 = xpu.array "x" : memref<32xf32, #xpu.space<global>>
  }
  return
}

// -----

!matrix = memref<4x8xf32, #xpu.space<local>>

func.func @array_of_two_dimensions(%i: index) {
  xpu.grid %i {
    // expected-error @below {{result #0 must be dense 1-D memref in local or shared memory}}
    %0 = xpu.array "x" : !matrix
  }
  return
}

// -----

!strided = memref<32xf32, strided<[2]>, #xpu.space<local>>

func.func @strided_array(%i: index) {
  xpu.grid %i {
    // expected-error @below {{result #0 must be dense 1-D memref in local or shared memory}}
    %0 = xpu.array "x" : !strided
  }
  return
}

// -----

func.func @array_of_unknown_size(%i: index) {
  xpu.grid %i {
    // expected-error @below {{must hold a fixed, positive count of numbers}}
    %0 = xpu.array "x" : memref<?xf32, #xpu.space<local>>
  }
  return
}

// -----

func.func @empty_array(%i: index) {
  xpu.grid %i {
    // expected-error @below {{must hold a fixed, positive count of numbers}}
    %0 = xpu.array "x" : memref<0xf32, #xpu.space<local>>
  }
  return
}

// -----

func.func @array_of_vectors(%i: index) {
  xpu.grid %i {
    // expected-error @below {{must hold a fixed, positive count of numbers}}
    %0 = xpu.array "x" : memref<4xvector<16xf32>, #xpu.space<local>>
  }
  return
}

// -----

!shared = memref<32xf32, #xpu.space<shared>>

func.func @alternate_in_shared_memory(%shared: !shared, %i: index) {
  xpu.grid %i {
    // expected-error @below {{operand #1 must be dense 1-D memref in local memory}}
    %now, %next = xpu.alternate %i, %shared, %shared : !shared
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>
!odd = memref<20xf32, #xpu.space<local>>

func.func @alternate_of_two_types(%local: !local, %odd: !odd, %i: index) {
  xpu.grid %i {
    // expected-error @below {{all of {even, odd, now, next} have same type}}
    %0:2 = "xpu.alternate"(%i, %local, %odd) : (index, !local, !odd) -> (!local, !local)
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!matrix = memref<4x8xf32, #xpu.space<local>>

func.func @dma_from_a_matrix(%global: !global, %matrix: !matrix, %i: index) {
  xpu.grid %i {
    // expected-error @below {{operand #1 must be dense 1-D memref in global or shared or local memory}}
    xpu.dma %i from %matrix[%i] to %global[%i] : !matrix, !global
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!strided = memref<32xf32, strided<[2]>, #xpu.space<local>>

func.func @dma_to_a_strided_array(%global: !global, %strided: !strided, %i: index) {
  xpu.grid %i {
    // expected-error @below {{operand #3 must be dense 1-D memref in global or shared or local memory}}
    xpu.dma %i from %global[%i] to %strided[%i] : !global, !strided
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!integers = memref<32xi32, #xpu.space<local>>

func.func @dma_that_converts(%global: !global, %integers: !integers, %i: index) {
  xpu.grid %i {
    // expected-error @below {{all of {from, to} have same element type}}
    xpu.dma %i from %global[%i] to %integers[%i] : !global, !integers
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>
!shared = memref<32xf32, #xpu.space<shared>>

func.func @dma_without_global_memory(%local: !local, %shared: !shared, %i: index) {
  xpu.grid %i {
    // expected-error @below {{must have global memory at exactly one end}}
    xpu.dma %i from %local[%i] to %shared[%i] : !local, !shared
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>

func.func @dma_within_global_memory(%global: !global, %i: index) {
  xpu.grid %i {
    // expected-error @below {{must have global memory at exactly one end}}
    xpu.dma %i from %global[%i] to %global[%i] : !global, !global
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!local = memref<32xf32, #xpu.space<local>>

func.func @dma_of_nothing(%global: !global, %local: !local, %i: index) {
  xpu.grid %i {
    %c = arith.constant 0 : index
    // expected-error @below {{must copy at least one element, or the device faults}}
    xpu.dma %c from %global[%i] to %local[%i] : !global, !local
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!local = memref<32xf32, #xpu.space<local>>

func.func @dma_past_the_target(%global: !global, %local: !local, %i: index) {
  xpu.grid %i {
    %c = arith.constant 33 : index
    // expected-error @below {{copies 33 elements, but an end has 32}}
    xpu.dma %c from %global[%i] to %local[%i] : !global, !local
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!shared = memref<32xf32, #xpu.space<shared>>

func.func @dma_past_the_source(%global: !global, %shared: !shared, %i: index) {
  xpu.grid %i {
    %c = arith.constant 33 : index
    // expected-error @below {{copies 33 elements, but an end has 32}}
    xpu.dma %c from %shared[%i] to %global[%i] : !shared, !global
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>
!shared = memref<32xf32, #xpu.space<shared>>
!tag = memref<1xindex, #xpu.space<local>>

func.func @read_of_shared_memory(%local: !local, %shared: !shared, %tag: !tag, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{'source' must be dense 1-D memref in global memory}}
    %0 = xpu.read %shared[%i] of %i if %b through %local, %tag : !shared, !local, !tag
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!shared = memref<32xf32, #xpu.space<shared>>
!tag = memref<1xindex, #xpu.space<local>>

func.func @read_with_a_shared_line(%global: !global, %shared: !shared, %tag: !tag, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{operand #4 must be dense 1-D memref in local memory}}
    %0 = xpu.read %global[%i] of %i if %b through %shared, %tag : !global, !shared, !tag
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!local = memref<32xf32, #xpu.space<local>>
!shared = memref<32xf32, #xpu.space<shared>>

func.func @read_with_a_shared_tag(%global: !global, %local: !local, %shared: !shared, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{operand #5 must be dense 1-D memref in local memory}}
    %0 = xpu.read %global[%i] of %i if %b through %local, %shared : !global, !local, !shared
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!integers = memref<32xi32, #xpu.space<local>>
!tag = memref<1xindex, #xpu.space<local>>

func.func @read_with_another_line(%global: !global, %integers: !integers, %tag: !tag, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{all of {source, line} have same element type}}
    %0 = xpu.read %global[%i] of %i if %b through %integers, %tag : !global, !integers, !tag
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!local = memref<32xf32, #xpu.space<local>>
!tag = memref<1xindex, #xpu.space<local>>

func.func @read_that_converts(%global: !global, %local: !local, %tag: !tag, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{result is an element of source}}
    %0 = "xpu.read"(%global, %i, %i, %b, %local, %tag)
        : (!global, index, index, i1, !local, !tag) -> i32
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!tag = memref<1xindex, #xpu.space<local>>
!unknown = memref<?xf32, #xpu.space<local>>

func.func @read_with_an_unknown_line(%global: !global, %tag: !tag, %unknown: !unknown, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{needs a line of a fixed size, and a tag that is an index}}
    %0 = xpu.read %global[%i] of %i if %b through %unknown, %tag : !global, !unknown, !tag
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!local = memref<32xf32, #xpu.space<local>>
!integers = memref<32xi32, #xpu.space<local>>

func.func @read_with_an_integer_tag(%global: !global, %local: !local, %integers: !integers, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{needs a line of a fixed size, and a tag that is an index}}
    %0 = xpu.read %global[%i] of %i if %b through %local, %integers : !global, !local, !integers
  }
  return
}

// -----

func.func @unknown_fence(%i: index) {
  xpu.grid %i {
    // expected-error @below {{[all, shared, local]}}
    xpu.fence global
  }
  return
}

// -----

!shared = memref<32xf32, #xpu.space<shared>>

func.func @all_reduce_in_shared_memory(%shared: !shared, %i: index) {
  xpu.grid %i {
    // expected-error @below {{operand #0 must be strided memref in local memory}}
    xpu.all_reduce addf %shared peer %i of %i team %i of %i : !shared
  }
  return
}

// -----

!wrapped = memref<32xf32, affine_map<(i) -> (i mod 4)>, #xpu.space<local>>

func.func @all_reduce_without_strides(%wrapped: !wrapped, %i: index) {
  xpu.grid %i {
    // expected-error @below {{operand #0 must be strided memref in local memory}}
    xpu.all_reduce addf %wrapped peer %i of %i team %i of %i : !wrapped
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!shared = memref<32xf32, #xpu.space<shared>>

func.func @broadcast_with_a_shared_part(%global: !global, %shared: !shared, %i: index) {
  xpu.grid %i {
    // expected-error @below {{operand #0 must be strided memref in local memory}}
    xpu.broadcast %shared from %global[%i] peer %i of %i team %i of %i : !shared, !global
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>
!shared = memref<32xf32, #xpu.space<shared>>

func.func @broadcast_with_a_shared_whole(%local: !local, %shared: !shared, %i: index) {
  xpu.grid %i {
    // expected-error @below {{operand #1 must be strided memref in global memory}}
    xpu.broadcast %local from %shared[%i] peer %i of %i team %i of %i : !local, !shared
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!integers = memref<32xi32, #xpu.space<local>>

func.func @broadcast_that_converts(%global: !global, %integers: !integers, %i: index) {
  xpu.grid %i {
    // expected-error @below {{all of {part, whole} have same element type}}
    xpu.broadcast %integers from %global[%i] peer %i of %i team %i of %i : !integers, !global
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!matrix = memref<4x8xf32, #xpu.space<local>>

func.func @broadcast_of_two_ranks(%global: !global, %matrix: !matrix, %i: index) {
  xpu.grid %i {
    // expected-error @below {{all of {part, whole} have same rank}}
    xpu.broadcast %matrix from %global[%i, %i] peer %i of %i team %i of %i : !matrix, !global
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!local = memref<32xf32, #xpu.space<local>>

func.func @broadcast_without_offsets(%global: !global, %local: !local, %i: index) {
  xpu.grid %i {
    // expected-error @below {{there is an offset for each dimension}}
    xpu.broadcast %local from %global[] peer %i of %i team %i of %i : !local, !global
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!shared = memref<32xf32, #xpu.space<shared>>

func.func @reduce_with_a_shared_part(%global: !global, %shared: !shared, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{operand #0 must be strided memref in local memory}}
    xpu.reduce addf %shared into %global[%i] peer %i of %i team %i of %i
        row %i of %i if %b : !shared, !global
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>
!shared = memref<32xf32, #xpu.space<shared>>

func.func @reduce_with_a_shared_whole(%local: !local, %shared: !shared, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{operand #1 must be strided memref in global memory}}
    xpu.reduce addf %local into %shared[%i] peer %i of %i team %i of %i
        row %i of %i if %b : !local, !shared
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!integers = memref<32xi32, #xpu.space<local>>

func.func @reduce_that_converts(%global: !global, %integers: !integers, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{all of {part, whole} have same element type}}
    xpu.reduce addf %integers into %global[%i] peer %i of %i team %i of %i
        row %i of %i if %b : !integers, !global
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!matrix = memref<4x8xf32, #xpu.space<local>>

func.func @reduce_of_two_ranks(%global: !global, %matrix: !matrix, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{all of {part, whole} have same rank}}
    xpu.reduce addf %matrix into %global[%i, %i] peer %i of %i team %i of %i
        row %i of %i if %b : !matrix, !global
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!local = memref<32xf32, #xpu.space<local>>

func.func @reduce_without_offsets(%global: !global, %local: !local, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{there is an offset for each dimension}}
    xpu.reduce addf %local into %global[] peer %i of %i team %i of %i
        row %i of %i if %b : !local, !global
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>

func.func @vload_in_global_memory(%global: !global, %i: index) {
  xpu.grid %i {
    // expected-error @below {{'array' must be dense 1-D memref in local or shared memory}}
    %0 = xpu.vload %global[%i] : !global
  }
  return
}

// -----

!odd = memref<20xf32, #xpu.space<local>>

func.func @vload_with_an_odd_array(%odd: !odd, %i: index) {
  xpu.grid %i {
    // expected-error @below {{must be aligned: the array's size and the index must be multiples of 16}}
    %0 = xpu.vload %odd[%i] : !odd
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>

func.func @vload_at_an_odd_index(%local: !local, %i: index) {
  xpu.grid %i {
    %c = arith.constant 8 : index
    // expected-error @below {{must be aligned: the array's size and the index must be multiples of 16}}
    %0 = xpu.vload %local[%c] : !local
  }
  return
}

// -----

!global = memref<?xf32, #xpu.space<global>>
!vf = vector<16xf32>

func.func @vstore_in_global_memory(%global: !global, %vf: !vf, %i: index) {
  xpu.grid %i {
    // expected-error @below {{'array' must be dense 1-D memref in local or shared memory}}
    xpu.vstore %vf, %global[%i] : !global
  }
  return
}

// -----

!odd = memref<20xf32, #xpu.space<local>>
!vf = vector<16xf32>

func.func @vstore_with_an_odd_array(%odd: !odd, %vf: !vf, %i: index) {
  xpu.grid %i {
    // expected-error @below {{must be aligned: the array's size and the index must be multiples of 16}}
    xpu.vstore %vf, %odd[%i] : !odd
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>
!vf = vector<16xf32>

func.func @vstore_at_an_odd_index(%local: !local, %vf: !vf, %i: index) {
  xpu.grid %i {
    %c = arith.constant 8 : index
    // expected-error @below {{must be aligned: the array's size and the index must be multiples of 16}}
    xpu.vstore %vf, %local[%c] : !local
  }
  return
}

// -----

!halves = memref<32xf16, #xpu.space<local>>

func.func @vload_of_halves(%halves: !halves, %i: index) {
  xpu.grid %i {
    // expected-error @below {{result #0 must be fixed-length vector of 32-bit float or 32-bit signless integer values of length 16}}
    %0 = xpu.vload %halves[%i] : !halves
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>
!vi = vector<16xi32>

func.func @vload_that_converts(%local: !local, %i: index) {
  xpu.grid %i {
    // expected-error @below {{result has 16 elements of array}}
    %0 = "xpu.vload"(%local, %i) : (!local, index) -> !vi
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>
!vf = vector<16xf32>

func.func @vload_with_a_boolean_mask(%local: !local, %i: index, %b: i1) {
  xpu.grid %i {
    // expected-error @below {{operand #2 must be 32-bit signless integer}}
    %0 = "xpu.vload"(%local, %i, %b) : (!local, index, i1) -> !vf
  }
  return
}

// -----

!local = memref<32xf32, #xpu.space<local>>
!vi = vector<16xi32>

func.func @vstore_that_converts(%local: !local, %vi: !vi, %i: index) {
  xpu.grid %i {
    // expected-error @below {{value has 16 elements of array}}
    "xpu.vstore"(%vi, %local, %i) : (!vi, !local, index) -> ()
  }
  return
}

// -----

func.func @vsplat_of_a_half(%i: index, %h: f16) {
  xpu.grid %i {
    // expected-error @below {{'scalar' must be 32-bit float or 32-bit signless integer}}
    %0 = xpu.vsplat %h : f16
  }
  return
}

// -----

!vi = vector<16xi32>

func.func @vsplat_that_converts(%i: index, %f: f32) {
  xpu.grid %i {
    // expected-error @below {{result has 16 elements of scalar}}
    %0 = "xpu.vsplat"(%f) : (f32) -> !vi
  }
  return
}

// -----

!vf = vector<16xf32>

func.func @vbinary_of_a_half(%vf: !vf, %i: index, %h: f16) {
  xpu.grid %i {
    // expected-error @below {{operand #0 must be fixed-length vector of 32-bit float or 32-bit signless integer values of length 16 or 32-bit float}}
    %0 = xpu.vbinary add %h, %vf : f16, !vf
  }
  return
}

// -----

func.func @vbinary_of_8_lanes(%i: index, %f: f32, %narrow: vector<8xf32>) {
  xpu.grid %i {
    // expected-error @below {{operand #1 must be fixed-length vector of 32-bit float or 32-bit signless integer values of length 16}}
    %0 = xpu.vbinary add %f, %narrow : f32, vector<8xf32>
  }
  return
}

// -----

!vf = vector<16xf32>
!vi = vector<16xi32>

func.func @vbinary_that_converts(%vf: !vf, %i: index) {
  xpu.grid %i {
    // expected-error @below {{all of {rhs, result} have same type}}
    %0 = "xpu.vbinary"(%vf, %vf) {kind = 0 : i32} : (!vf, !vf) -> !vi
  }
  return
}

// -----

!vf = vector<16xf32>

func.func @vbinary_of_two_types(%vf: !vf, %i: index, %n: i32) {
  xpu.grid %i {
    // expected-error @below {{needs operands of one element type}}
    %0 = xpu.vbinary add %n, %vf : i32, !vf
  }
  return
}

// -----

!vf = vector<16xf32>

func.func @float_logic(%vf: !vf, %i: index) {
  xpu.grid %i {
    // expected-error @below {{has no and for 'f32'}}
    %0 = xpu.vbinary and %vf, %vf : !vf, !vf
  }
  return
}

// -----

!vi = vector<16xi32>

func.func @integer_product(%vi: !vi, %i: index) {
  xpu.grid %i {
    // expected-error @below {{has no mul for 'i32'}}
    %0 = xpu.vbinary mul %vi, %vi : !vi, !vi
  }
  return
}

// -----

!vi = vector<16xi32>

func.func @shift_by_a_vector(%vi: !vi, %i: index) {
  xpu.grid %i {
    // expected-error @below {{shifts by a scalar}}
    %0 = xpu.vbinary sll %vi, %vi : !vi, !vi
  }
  return
}

// -----

!vf = vector<16xf32>

func.func @unknown_operator(%vf: !vf, %i: index) {
  xpu.grid %i {
    // expected-error @below {{[add, sub, mul, and, or, xor, sll, srl]}}
    %0 = xpu.vbinary div %vf, %vf : !vf, !vf
  }
  return
}

// -----

!vf = vector<16xf32>
!vi = vector<16xi32>

func.func @vmac_of_integers(%vf: !vf, %vi: !vi, %i: index) {
  xpu.grid %i {
    // expected-error @below {{operand #2 must be fixed-length vector of 32-bit float values of length 16}}
    %0 = "xpu.vmac"(%vf, %vf, %vi) : (!vf, !vf, !vi) -> !vf
  }
  return
}

// -----

!vi = vector<16xi32>

func.func @vcompare_of_integers(%vi: !vi, %i: index) {
  xpu.grid %i {
    // expected-error @below {{operand #0 must be fixed-length vector of 32-bit float values of length 16}}
    %0 = "xpu.vcompare"(%vi, %vi) {relation = 0 : i32} : (!vi, !vi) -> i32
  }
  return
}

// -----

!vf = vector<16xf32>

func.func @unknown_relation(%vf: !vf, %i: index) {
  xpu.grid %i {
    // expected-error @below {{[lt, le, eq]}}
    %0 = xpu.vcompare gt %vf, %vf
  }
  return
}

// -----

func.func @vselect_of_8_lanes(%i: index, %n: i32, %narrow: vector<8xf32>) {
  xpu.grid %i {
    // expected-error @below {{operand #1 must be fixed-length vector of 32-bit float or 32-bit signless integer values of length 16}}
    %0 = xpu.vselect %n, %narrow, %narrow : vector<8xf32>
  }
  return
}

// -----

!vf = vector<16xf32>
!vi = vector<16xi32>

func.func @vselect_of_two_types(%vf: !vf, %vi: !vi, %i: index, %n: i32) {
  xpu.grid %i {
    // expected-error @below {{all of {chosen, other, result} have same type}}
    %0 = "xpu.vselect"(%n, %vf, %vi) : (i32, !vf, !vi) -> !vf
  }
  return
}

// -----

xpu.kernel @masked_shared(%i: index, %mask: i32) {
  %a = xpu.array "a" : memref<16xf32, #xpu.space<shared>>
  // expected-error @below {{has a mask only in local memory}}
  %0 = xpu.vload %a[%i] if %mask : memref<16xf32, #xpu.space<shared>>
}

// -----

xpu.kernel @integer_difference(%x: i32) {
  %v = xpu.vsplat %x : i32
  // expected-error @below {{subtracts integers only from a scalar}}
  %0 = xpu.vbinary sub %v, %v : vector<16xi32>, vector<16xi32>
}

// -----

xpu.kernel @no_peers(%i: index) {
  %c0 = arith.constant 0 : index
  %a = xpu.array "a" : memref<16xf32, #xpu.space<local>>
  // expected-error @below {{needs 1 to 64 peers in all its teams}}
  xpu.all_reduce addf %a peer %i of %c0 team %i of %i : memref<16xf32, #xpu.space<local>>
}

// -----

xpu.kernel @too_many_peers(%i: index) {
  %c16 = arith.constant 16 : index
  %a = xpu.array "a" : memref<16xf32, #xpu.space<local>>
  // expected-error @below {{needs 1 to 64 peers in all its teams}}
  xpu.all_reduce addf %a peer %i of %c16 team %i of %c16 : memref<16xf32, #xpu.space<local>>
}

// -----

xpu.kernel @wrong_combiner(%i: index) {
  %a = xpu.array "a" : memref<16xf32, #xpu.space<local>>
  // expected-error @below {{cannot combine 'f32' with addi}}
  xpu.all_reduce addi %a peer %i of %i team %i of %i : memref<16xf32, #xpu.space<local>>
}
