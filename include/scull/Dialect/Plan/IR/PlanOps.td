// The plan dialect: which work shares one sweep over memory.

#ifndef SCULL_PLAN_OPS_TD
#define SCULL_PLAN_OPS_TD

include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/DestinationStyleOpInterface.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Plan_Dialect : Dialect {
  let name = "plan";
  let cppNamespace = "::mlir::scull::plan";
  let summary = "Kernels as sweeps over memory, for any target";
  let description = [{
    The planner writes this dialect and every target lowers it. It says which
    work shares a sweep and which dimensions may be cut, and nothing of threads,
    vectors or tile sizes.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

class Plan_Op<string mnemonic, list<Trait> traits = []>
    : Op<Plan_Dialect, mnemonic, traits>;

def Plan_Shaped : AnyTypeOf<[AnyRankedTensor, AnyMemRef]>;

def Plan_SweepOp : Plan_Op<"sweep", [
    AttrSizedOperandSegments, DestinationStyleOpInterface, SingleBlock,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "One pass over memory, a slice at a time";
  let description = [{
    A sweep cuts its domain into slices and runs its body on each, in any order
    or all at once. The body holds the phases: linalg ops on one slice. A target
    that shares a slice among cores also needs `plan.dims` on each phase,
    which names the dimension of each of its loops.

    `slice` has an entry for each dimension of the domain. `whole` means that a
    phase needs all of that dimension. A number means that a target may cut it
    anywhere, and is the least extent that is worth having.

    Each operand lists the domain dimensions that its own run along, and the
    body sees its part of the slice. An output with a combiner is a reduction:
    the body accumulates onto what its argument holds. Where such an output
    lacks a dimension that is cut, it is a partial result, and the target
    combines the parts in an order that depends on the shapes alone.

    A sweep with `when %condition` leaves its outputs as they are unless that
    holds. Size-generic code has two plans for the same results, and chooses so.
    One that has the attribute `plan.once` computes from
    [fixed values](products.md#weights) alone, and only the first call runs it.

    `splits` says why the sweep was not merged with earlier ones. After
    bufferisation the operands are memrefs and there are no results.

    ```mlir
    %sums = plan.sweep [4096, 512] slice [1, 1]
        ins(%xs = %x[0, 1] : tensor<4096x512xf32>)
        outs(%acc = %empty[1] addf : tensor<512xf32>) {
      %part = linalg.reduce { arith.addf } ins(%xs : tensor<?x?xf32>)
          outs(%acc : tensor<?xf32>) dimensions = [0]
      plan.yield %part : tensor<?xf32>
    }
    ```
  }];
  let arguments = (ins Variadic<Index>:$dynamic_domain,
                       Variadic<Plan_Shaped>:$inputs,
                       Variadic<Plan_Shaped>:$outputs,
                       Optional<I1>:$condition,
                       DenseI64ArrayAttr:$static_domain,
                       DenseI64ArrayAttr:$slice,
                       TypedArrayAttrBase<DenseI64ArrayAttr,
                                          "lists of dimensions">:$operand_dims,
                       DenseI64ArrayAttr:$combiners,
                       OptionalAttr<StrArrayAttr>:$splits);
  let results = (outs Variadic<AnyRankedTensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let skipDefaultBuilders = 1;
  let builders = [OpBuilder<(ins
      "::llvm::ArrayRef<::mlir::OpFoldResult>":$domain,
      "::llvm::ArrayRef<int64_t>":$slice,
      "::llvm::ArrayRef<SweepOperand>":$inputs,
      "::llvm::ArrayRef<SweepOperand>":$outputs,
      CArg<"::mlir::Value", "{}">:$condition)>];
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    /// The entry of `slice` for a dimension that must not be cut.
    static constexpr int64_t kWhole = 0;

    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getOutputsMutable();
    }
    ::llvm::SmallVector<::mlir::OpFoldResult> getDomain();
    int64_t getRank() { return getSlice().size(); }
    bool isWhole(int64_t dim) { return getSlice()[dim] == kWhole; }
    /// The inputs, then the outputs, in the order of the body's arguments.
    ::llvm::SmallVector<SweepOperand> getSweepOperands();
  }];
}

def Plan_YieldOp : Plan_Op<"yield",
    [Pure, Terminator, ReturnLike, HasParent<"SweepOp">]> {
  let summary = "Gives the slice of each of a sweep's results";
  let arguments = (ins Variadic<AnyRankedTensor>:$slices);
  let assemblyFormat = "attr-dict ($slices^ `:` type($slices))?";
  let builders = [OpBuilder<(ins), [{ /* no slices */ }]>];
  let hasVerifier = 1;
}

class Plan_SliceQueryOp<string mnemonic>
    : Plan_Op<mnemonic, [Pure, HasParent<"SweepOp">]> {
  let arguments = (ins I64Attr:$dim);
  let results = (outs Index:$result);
  let assemblyFormat = "$dim attr-dict";
  let hasVerifier = 1;
}

def Plan_SliceSizeOp : Plan_SliceQueryOp<"slice_size"> {
  let summary = "The extent of the current slice along a dimension";
}

def Plan_SliceOffsetOp : Plan_SliceQueryOp<"slice_offset"> {
  let summary = "Where the current slice starts along a dimension";
}

def Plan_ReadOp : Plan_Op<"read", [
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>,
    TypesMatchWith<"result is an element of source", "source", "result",
        "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "One element of a tensor, or 0 where a mask is not set";
  let description = [{
    Lets a phase read at an index that it computes, as padding and concatenation
    need. The index counts in row-major order, and may be out of range where the
    mask is not set. The source comes from outside the sweep.

    ```mlir
    %element = plan.read %x[%index] if %inside : tensor<4x8xf32>
    ```
  }];
  let arguments = (ins Plan_Shaped:$source, Index:$index, I1:$mask);
  let results = (outs AnyType:$result);
  let assemblyFormat =
      "$source `[` $index `]` `if` $mask attr-dict `:` type($source)";
}

def Plan_ViewOp : Plan_Op<"view", [Pure, AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                              ["reifyResultShapes"]>]> {
  let summary = "A tensor's elements at other indices, without a copy";
  let description = [{
    Element `[i, j, ...]` of the result is element `offset + i * strides[0] +
    j * strides[1] + ...` of the source, counted in row-major order. Reshapes,
    windows and merged dimensions are all views. `reshape` marks one that has
    all of the source, in order.

    ```mlir
    %flat = plan.view reshape %x offset [0] sizes [32] strides [1]
        : tensor<4x8xf32> to tensor<32xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, Variadic<Index>:$offset,
                       Variadic<Index>:$sizes, Variadic<Index>:$strides,
                       DenseI64ArrayAttr:$static_offset,
                       DenseI64ArrayAttr:$static_sizes,
                       DenseI64ArrayAttr:$static_strides, UnitAttr:$reshape);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    (`reshape` $reshape^)? $source
    `offset` custom<DynamicIndexList>($offset, $static_offset)
    `sizes` custom<DynamicIndexList>($sizes, $static_sizes)
    `strides` custom<DynamicIndexList>($strides, $static_strides)
    attr-dict `:` type($source) `to` type($result)
  }];
  let hasVerifier = 1;
}

def Plan_GatherOp : Plan_Op<"gather", [Pure, DestinationStyleOpInterface,
    AllTypesMatch<["output", "result"]>]> {
  let summary = "A gather, until it becomes a map with a plan.read";
  let description = [{
    It means what `scull.gather_or_zero` does. `output` gives only the shape.

    ```mlir
    %rows = plan.gather %table[%ids] axis 0 outs(%empty)
        : tensor<100x64xf32>, tensor<8x1xi64> -> tensor<8x64xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$x, AnyRankedTensor:$index,
                       AnyRankedTensor:$output, I64Attr:$axis);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $x `[` $index `]` `axis` $axis `outs` `(` $output `)` attr-dict
    `:` type($x) `,` type($index) `->` type($result)
  }];
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getOutputMutable();
    }
  }];
}

// A kernel of its own. Its operands are sizes, then inputs, then the output.
class Plan_LineOp<string mnemonic, dag operands, dag settings, string format>
    : Plan_Op<mnemonic, [DestinationStyleOpInterface,
                         DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let arguments = !con((ins Index:$outer, Index:$length, Index:$inner),
                       operands, (ins Plan_Shaped:$output), settings);
  let results = (outs Optional<AnyRankedTensor>:$result);
  let assemblyFormat = "`[` $outer `,` $length `,` $inner `]` " # format #
      " `outs` `(` $output `:` type($output) `)` attr-dict" #
      " (`->` type($result)^)?";
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return getOutputMutable();
    }
  }];
}

def Plan_ScanOp : Plan_LineOp<"scan", (ins Plan_Shaped:$x),
    (ins UnitAttr:$exclusive, UnitAttr:$reverse),
    "`ins` `(` $x `:` type($x) `)`"> {
  let summary = "Running sums along lines";
  let description = [{
    This op, `plan.scatter` and `plan.sort` are the *line ops*: kernels of their
    own, which stand between the sweeps. Each takes its operands for dense
    arrays of `[outer, length, inner]`, whatever their shapes are, and works along
    the middle dimension. After bufferisation the operands are memrefs and there
    is no result.

    ```mlir
    %sums = plan.scan[%c4, %c8, %c1] ins(%x : tensor<4x8xf32>)
        outs(%empty : tensor<4x8xf32>) {reverse} -> tensor<4x8xf32>
    ```
  }];
}

def Plan_ScatterOp : Plan_LineOp<"scatter",
    (ins Index:$count, Plan_Shaped:$x, Plan_Shaped:$index, Plan_Shaped:$updates),
    (ins AtomicRMWKindAttr:$combiner, UnitAttr:$shared_outer,
         UnitAttr:$shared_inner),
    "$combiner `count` $count `ins` `(` $x `,` $index `,` $updates `:` " #
    "type($x) `,` type($index) `,` type($updates) `)`"> {
  let summary = "x, with updates combined into its lines";
  let description = [{
    index and updates are arrays of `[outer, count, inner]`, except that index
    lacks a dimension that is `shared`. An update whose index is outside the line
    is dropped. On buffers, x is copied unless it is the output.
  }];
}

def Plan_SortOp : Plan_LineOp<"sort", (ins Index:$count, Plan_Shaped:$x),
    (ins UnitAttr:$descending, UnitAttr:$is_unsigned),
    "`count` $count `ins` `(` $x `:` type($x) `)`"> {
  let summary = "The indices of the first elements of each line, in order";
  let description = [{
    The order is that of `scull.sort_indices`. The output is an array of
    `[outer, count, inner]`, and `count` is at most `length`.
  }];
}

#endif // SCULL_PLAN_OPS_TD
