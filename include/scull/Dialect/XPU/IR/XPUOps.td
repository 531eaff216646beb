// The xpu dialect: kernels for Baidu's Kunlun accelerator.

#ifndef SCULL_XPU_OPS_TD
#define SCULL_XPU_OPS_TD

include "mlir/Dialect/Arith/IR/ArithBase.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "scull/Dialect/XPU/IR/XPUEnums.td"

def XPU_Dialect : Dialect {
  let name = "xpu";
  let cppNamespace = "::mlir::scull::xpu";
  let summary = "Kernels for the Kunlun XPU";
  let description = [{
    A launch runs a kernel on the 64 cores of each of some clusters. A core has
    `#xpu.space<local>` memory, a cluster has `#xpu.space<shared>` memory, and
    only DMA reaches `#xpu.space<global>` memory. A core's scalar unit, its
    vector unit and its DMA run out of step until a fence.

    In a kernel an `index` has 32 bits. A mask is an `i32` with a bit for each
    of the 16 lanes.
  }];
  let useDefaultAttributePrinterParser = 1;
}

def XPU_SpaceAttr : EnumAttr<XPU_Dialect, XPU_Space, "space"> {
  let assemblyFormat = "`<` $value `>`";
}

class XPU_In<list<string> spaces> : CPred<!interleave(!foreach(space, spaces,
    "::mlir::scull::xpu::getSpace($_self) == ::mlir::scull::xpu::Space::" #
    space), " || ")>;
class XPU_Memory<Pred shape, string kind, list<string> spaces>
    : Type<And<[IsMemRefTypePred, shape, XPU_In<spaces>]>,
           kind # " in " # !tolower(!interleave(spaces, " or ")) # " memory",
           "::mlir::MemRefType">;
class XPU_Flat<list<string> spaces> : XPU_Memory<
    CPred<"::mlir::scull::xpu::isFlat($_self)">, "dense 1-D memref", spaces>;
class XPU_View<list<string> spaces>
    : XPU_Memory<HasStridesPred, "strided memref", spaces>;

def XPU_Vector : FixedVectorOfLengthAndType<[16], [F32, I32]>;
def XPU_Floats : FixedVectorOfLengthAndType<[16], [F32]>,
    BuildableType<"::mlir::VectorType::get(16, $_builder.getF32Type())">;
def XPU_VectorOrScalar : AnyTypeOf<[XPU_Vector, F32, I32]>;

class XPU_Op<string mnemonic, list<Trait> traits = []>
    : Op<XPU_Dialect, mnemonic, traits>;

def XPU_OnDevice : PredOpTrait<"it is inside an xpu.kernel or an xpu.grid",
    CPred<"::mlir::scull::xpu::isOnDevice(&$_op)">>;
def XPU_OnHost : PredOpTrait<"it is outside every xpu.kernel and xpu.grid",
    CPred<"!::mlir::scull::xpu::isOnDevice(&$_op)">>;

class XPU_DeviceOp<string mnemonic, list<Trait> traits = []>
    : XPU_Op<mnemonic, traits # [XPU_OnDevice]>;

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

def XPU_GridOp : XPU_Op<"grid",
    [NoRegionArguments, NoTerminator, SingleBlock, XPU_OnHost]> {
  let summary = "A kernel and its launch, before the two are separated";
  let description = [{
    ```mlir
    xpu.grid %clusters when %condition {
      ...
    }
    ```
  }];
  let arguments = (ins Index:$clusters, Optional<I1>:$condition);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$clusters (`when` $condition^)? $region attr-dict";
  let hasVerifier = 1;
}

def XPU_KernelOp : XPU_Op<"kernel", [IsolatedFromAbove, NoTerminator,
    SingleBlock, Symbol, XPU_OnHost]> {
  let summary = "The code that every core of a launch runs";
  let description = [{
    It takes integers, and dense buffers in global memory.

    ```mlir
    xpu.kernel @kernel0(%x: memref<?xf32, #xpu.space<global>>, %size: index) {
      ...
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "$sym_name `` custom<KernelBody>($region) attr-dict";
  let hasVerifier = 1;
}

def XPU_LaunchOp : XPU_Op<"launch", [AttrSizedOperandSegments, XPU_OnHost,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel on 1 to 255 clusters, and waits for it";
  let description = [{
    ```mlir
    xpu.launch @kernel0 clusters %eight (%size) : index
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Index:$clusters,
                       Optional<I1>:$condition, Variadic<AnyType>:$arguments);
  let assemblyFormat = [{
    $kernel `clusters` $clusters (`when` $condition^)? ` ` `(` $arguments `)`
    attr-dict (`:` type($arguments)^)?
  }];
  let hasVerifier = 1;
}

def XPU_MatmulOp : XPU_Op<"matmul", [XPU_OnHost]> {
  let summary = "Has the vendor's library multiply batches of dense matrices";
  let description = [{
    The sizes are the batch, `m`, `n` and `k`. Each factor starts at an offset in
    its buffer. Nothing happens if a size is 0.

    ```mlir
    xpu.matmul [%one, %m, %n, %k] %x[%zero], %w[%zero] transposed into %y
        : memref<8x4xf32>, memref<6x4xf32>, memref<8x6xf32>
    ```
  }];
  let arguments = (ins Index:$batch, Index:$m, Index:$n, Index:$k,
      MemRefOf<[F32]>:$x, Index:$x_offset, UnitAttr:$x_transposed,
      MemRefOf<[F32]>:$w, Index:$w_offset, UnitAttr:$w_transposed,
      MemRefOf<[F32]>:$y);
  let assemblyFormat = [{
    ` ` `[` $batch `,` $m `,` $n `,` $k `]`
    $x `[` $x_offset `]` (`transposed` $x_transposed^)? `,`
    $w `[` $w_offset `]` (`transposed` $w_transposed^)? `into` $y
    attr-dict `:` type($x) `,` type($w) `,` type($y)
  }];
}

class XPU_PositionOp<string mnemonic> : XPU_DeviceOp<mnemonic, [Pure]> {
  let results = (outs Index:$result);
  let assemblyFormat = "attr-dict";
}
def XPU_CoreIdOp : XPU_PositionOp<"core_id"> {
  let summary = "The number of this core in its cluster";
}
def XPU_ClusterIdOp : XPU_PositionOp<"cluster_id"> {
  let summary = "The number of this cluster in the launch";
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

def XPU_ArrayOp : XPU_DeviceOp<"array"> {
  let summary = "Local or shared memory that lasts until its block ends";
  let description = [{
    An array of whole vectors is aligned for the vector unit. `streamed` asks
    for a second one, so that DMA can use one while the core uses the other.

    ```mlir
    %x = xpu.array "x" streamed : memref<256xf32, #xpu.space<local>>
    ```
  }];
  let arguments = (ins StrAttr:$name, UnitAttr:$streamed);
  let results = (outs Res<XPU_Flat<["Local", "Shared"]>, "", [MemAlloc]>:$array);
  let assemblyFormat =
      "$name (`streamed` $streamed^)? attr-dict `:` type($array)";
  let hasVerifier = 1;
}

def XPU_AlternateOp : XPU_DeviceOp<"alternate",
    [Pure, AllTypesMatch<["even", "odd", "now", "next"]>]> {
  let summary = "The array of this step of a loop, and that of the next";
  let description = [{
    ```mlir
    %now, %next = xpu.alternate %step, %even, %odd
        : memref<256xf32, #xpu.space<local>>
    ```
  }];
  let arguments = (ins Index:$step, XPU_Flat<["Local"]>:$even,
                       XPU_Flat<["Local"]>:$odd);
  let results = (outs XPU_Flat<["Local"]>:$now, XPU_Flat<["Local"]>:$next);
  let assemblyFormat = "$step `,` $even `,` $odd attr-dict `:` type($even)";
}

def XPU_DMAOp : XPU_DeviceOp<"dma", [AllElementTypesMatch<["from", "to"]>]> {
  let summary = "Starts to copy one or more elements to or from global memory";
  let description = [{
    A fence completes the copy.

    ```mlir
    xpu.dma %count from %x[%i] to %tile[%j]
        : memref<?xf32, #xpu.space<global>>, memref<256xf32, #xpu.space<local>>
    ```
  }];
  let arguments = (ins Index:$count,
      Arg<XPU_Flat<["Global", "Shared", "Local"]>, "", [MemRead]>:$from,
      Index:$from_index,
      Arg<XPU_Flat<["Global", "Shared", "Local"]>, "", [MemWrite]>:$to,
      Index:$to_index);
  let assemblyFormat = [{
    $count `from` $from `[` $from_index `]` `to` $to `[` $to_index `]`
    attr-dict `:` type($from) `,` type($to)
  }];
  let hasVerifier = 1;
}

def XPU_ReadOp : XPU_DeviceOp<"read", [
    AllElementTypesMatch<["source", "line"]>,
    TypesMatchWith<"result is an element of source", "source", "result",
        "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">]> {
  let summary = "One element of global memory, or 0 where a mask is not set";
  let description = [{
    `line` keeps a piece of the `size` elements of the source, and `tag` holds
    where that piece starts, or -1. A miss copies a new piece and waits for it.

    ```mlir
    %element = xpu.read %x[%index] of %size if %inside through %line, %tag
        : memref<?xf32, #xpu.space<global>>, memref<64xf32, #xpu.space<local>>,
          memref<1xindex, #xpu.space<local>>
    ```
  }];
  let arguments = (ins Arg<XPU_Flat<["Global"]>, "", [MemRead]>:$source,
                       Index:$index, Index:$size, I1:$mask,
                       XPU_Flat<["Local"]>:$line, XPU_Flat<["Local"]>:$tag);
  let results = (outs AnyType:$result);
  let assemblyFormat = [{
    $source `[` $index `]` `of` $size `if` $mask `through` $line `,` $tag
    attr-dict `:` type($source) `,` type($line) `,` type($tag)
  }];
  let hasVerifier = 1;
}

def XPU_FenceOp : XPU_DeviceOp<"fence"> {
  let summary = "Waits for this core's accesses and copies in a memory space";
  let arguments = (ins XPU_FenceScope:$scope);
  let assemblyFormat = "$scope attr-dict";
}

def XPU_BarrierOp : XPU_DeviceOp<"barrier"> {
  let summary = "Waits until every core of the cluster is here";
  let assemblyFormat = "attr-dict";
}

//===----------------------------------------------------------------------===//
// Exchanges. Every core of a cluster must reach each of them.
//===----------------------------------------------------------------------===//

class XPU_ExchangeOp<string mnemonic, list<Trait> traits = []>
    : XPU_DeviceOp<mnemonic, traits> {
  dag position = (ins Index:$peer, Index:$peers, Index:$team, Index:$teams);
  let hasVerifier = 1;
  string positionFormat = " `peer` $peer `of` $peers `team` $team `of` $teams ";
}

def XPU_AllReduceOp : XPU_ExchangeOp<"all_reduce"> {
  let summary = "Gives each peer of a team the combination of all their parts";
  let description = [{
    ```mlir
    xpu.all_reduce addf %sums peer %p of %peers team %t of %teams
        : memref<2xf32, #xpu.space<local>>
    ```
  }];
  let arguments = !con((ins AtomicRMWKindAttr:$combiner,
                            XPU_View<["Local"]>:$part), position);
  let assemblyFormat =
      "$combiner $part" # positionFormat # "attr-dict `:` type($part)";
}

class XPU_PartOfWholeOp<string mnemonic> : XPU_ExchangeOp<mnemonic, [
    AllElementTypesMatch<["part", "whole"]>, AllRanksMatch<["part", "whole"]>,
    PredOpTrait<"there is an offset for each dimension", CPred<
        "::llvm::range_size($offsets) == "
        "size_t(::llvm::cast<::mlir::ShapedType>($part.getType()).getRank())">>
    ]> {
  dag parts = !con((ins XPU_View<["Local"]>:$part, XPU_View<["Global"]>:$whole,
                        Variadic<Index>:$offsets), position);
  string typesFormat = " attr-dict `:` type($part) `,` type($whole)";
}

def XPU_BroadcastOp : XPU_PartOfWholeOp<"broadcast"> {
  let summary = "Reads global memory once for a team";
  let description = [{
    Each core of a team gets the part of `whole` at its offsets. Peers are cores
    with the same offsets. With `in_place` the users of `part` read shared memory
    instead, and its array is not needed.

    ```mlir
    xpu.broadcast %part from %whole[%at] peer %p of %peers team %t of %teams
        : memref<128xf32, #xpu.space<local>>, memref<?xf32, #xpu.space<global>>
    ```
  }];
  let arguments = !con(parts, (ins UnitAttr:$in_place));
  let assemblyFormat = "(`in_place` $in_place^)? $part `from` $whole " #
      "`[` $offsets `]`" # positionFormat # typesFormat;
}

def XPU_ReduceOp : XPU_PartOfWholeOp<"reduce"> {
  let summary = "Combines the parts of a team into global memory";
  let description = [{
    The opposite of `xpu.broadcast`. Unless `rows` is 1, that many teams, of any
    clusters, contribute to each element of the buffer that `whole` is in, and
    the result is there only after the launch. A team for which `writes` is
    false contributes nothing.

    ```mlir
    xpu.reduce addf %part into %whole[%at] peer %p of %peers team %t of %teams
        row %cluster of %clusters if %true
        : memref<128xf32, #xpu.space<local>>, memref<?xf32, #xpu.space<global>>
    ```
  }];
  let arguments = !con((ins AtomicRMWKindAttr:$combiner), parts,
                       (ins Index:$row, Index:$rows, I1:$writes));
  let assemblyFormat = "$combiner $part `into` $whole `[` $offsets `]`" #
      positionFormat # "`row` $row `of` $rows `if` $writes" # typesFormat;
}

//===----------------------------------------------------------------------===//
// Vectors
//===----------------------------------------------------------------------===//

class XPU_VectorOf<string array, string vector> : TypesMatchWith<
    vector # " has 16 elements of " # array, array, vector,
    "::mlir::VectorType::get(16, ::mlir::getElementTypeOrSelf($_self))">;

def XPU_VLoadOp : XPU_DeviceOp<"vload", [XPU_VectorOf<"array", "result">]> {
  let summary = "Loads 64 aligned bytes, with zeros where a mask is not set";
  let arguments = (ins Arg<XPU_Flat<["Local", "Shared"]>, "", [MemRead]>:$array,
                       Index:$index, Optional<I32>:$mask);
  let results = (outs XPU_Vector:$result);
  let assemblyFormat =
      "$array `[` $index `]` (`if` $mask^)? attr-dict `:` type($array)";
  let hasVerifier = 1;
}

def XPU_VStoreOp : XPU_DeviceOp<"vstore", [XPU_VectorOf<"array", "value">]> {
  let summary = "Stores 64 aligned bytes, or the lanes where a mask is set";
  let arguments = (ins XPU_Vector:$value,
      Arg<XPU_Flat<["Local", "Shared"]>, "", [MemWrite]>:$array, Index:$index,
      Optional<I32>:$mask);
  let assemblyFormat = [{
    $value `,` $array `[` $index `]` (`if` $mask^)? attr-dict `:` type($array)
  }];
  let hasVerifier = 1;
}

def XPU_VSplatOp : XPU_DeviceOp<"vsplat",
    [Pure, XPU_VectorOf<"scalar", "result">]> {
  let summary = "A scalar in every lane";
  let arguments = (ins AnyTypeOf<[F32, I32]>:$scalar);
  let results = (outs XPU_Vector:$result);
  let assemblyFormat = "$scalar attr-dict `:` type($scalar)";
}

def XPU_VBinaryOp : XPU_DeviceOp<"vbinary", [Pure,
    AllTypesMatch<["rhs", "result"]>]> {
  let summary = "Combines a vector or a scalar with a vector";
  let description = [{
    Floats have `add`, `sub` and `mul`, and integers have all but `mul`. A shift
    moves `rhs` by the scalar `lhs`, and an integer `sub` needs a scalar too.

    ```mlir
    %half = xpu.vbinary mul %point5, %x : f32, vector<16xf32>
    ```
  }];
  let arguments = (ins XPU_Operator:$kind, XPU_VectorOrScalar:$lhs,
                       XPU_Vector:$rhs);
  let results = (outs XPU_Vector:$result);
  let assemblyFormat =
      "$kind $lhs `,` $rhs attr-dict `:` type($lhs) `,` type($rhs)";
  let hasVerifier = 1;
}

def XPU_VMacOp : XPU_DeviceOp<"vmac", [Pure]> {
  let summary = "a * b + c, rounded once";
  let arguments = (ins XPU_Floats:$a, XPU_Floats:$b, XPU_Floats:$c);
  let results = (outs XPU_Floats:$result);
  let assemblyFormat = "$a `,` $b `,` $c attr-dict";
}

def XPU_VCompareOp : XPU_DeviceOp<"vcompare", [Pure]> {
  let summary = "The mask of the lanes in which a relation holds";
  let arguments = (ins XPU_Relation:$relation, XPU_Floats:$lhs,
                       XPU_Floats:$rhs);
  let results = (outs I32:$mask);
  let assemblyFormat = "$relation $lhs `,` $rhs attr-dict";
}

def XPU_VSelectOp : XPU_DeviceOp<"vselect",
    [Pure, AllTypesMatch<["chosen", "other", "result"]>]> {
  let summary = "The first vector where a mask is set, and else the second";
  let arguments = (ins I32:$mask, XPU_Vector:$chosen, XPU_Vector:$other);
  let results = (outs XPU_Vector:$result);
  let assemblyFormat =
      "$mask `,` $chosen `,` $other attr-dict `:` type($result)";
}

#endif // SCULL_XPU_OPS_TD
