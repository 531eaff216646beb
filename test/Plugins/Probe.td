// Ops that show what a caller who knows only their names has built.

include "mlir/Interfaces/InferTypeOpInterface.td"
include "scull/Dialect/Scull/IR/ScullBase.td"

def Probe_Dialect : Dialect {
  let name = "probe";
  let cppNamespace = "::probe";
}

class Probe_Op<string name, list<Trait> traits = []>
    : Op<Probe_Dialect, name, !listconcat([Pure, Scull_Decomposable], traits)>;

def Probe_CubeOp : Probe_Op<"cube", [SameOperandsAndResultType]> {
  let summary = "x³, with an attribute of each type";
  let arguments = (ins Scull_FloatTensor:$x,
      OptionalAttr<I32Attr>:$narrow, OptionalAttr<IndexAttr>:$position,
      OptionalAttr<F32Attr>:$real, OptionalAttr<BoolAttr>:$flag, UnitAttr:$unit,
      OptionalAttr<StrAttr>:$text, OptionalAttr<StrArrayAttr>:$texts,
      OptionalAttr<DenseI64ArrayAttr>:$sizes, OptionalAttr<I32ArrayAttr>:$list,
      OptionalAttr<DenseF32ArrayAttr>:$reals, OptionalAttr<ElementsAttr>:$table);
  let results = (outs Scull_FloatTensor:$out);
}

def Probe_PairOp : Probe_Op<"pair", [AttrSizedOperandSegments, InferTypeOpAdaptor]> {
  let summary = "x + y - z, and x times a factor. Some factors spoil its types";
  let arguments = (ins Scull_FloatTensor:$x, Optional<Scull_FloatTensor>:$y,
                       Optional<Scull_FloatTensor>:$z, I64Attr:$factor);
  let results = (outs AnyType:$sum, AnyType:$product);
}

def Probe_PositiveOp : Probe_Op<"positive"> {
  let summary = "x > 0, whose type it does not infer";
  let arguments = (ins Scull_FloatTensor:$x);
  let results = (outs AnyRankedTensor:$out);
}
