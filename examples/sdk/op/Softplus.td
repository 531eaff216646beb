include "scull/Dialect/Scull/IR/ScullBase.td"

def Demo_Dialect : Dialect {
  let name = "demo";
  let cppNamespace = "::demo";
}

def Demo_SoftplusOp : Op<Demo_Dialect, "softplus", [
    Pure, SameOperandsAndResultType, Scull_Decomposable, Scull_Differentiable]> {
  let summary = "log(1 + exp(beta x)) / beta, without overflow";
  let arguments = (ins Scull_FloatTensor:$x,
                       DefaultValuedAttr<F64Attr, "1.0">:$beta);
  let results = (outs Scull_FloatTensor:$out);
  let assemblyFormat = "$x attr-dict `:` type($x)";
}
