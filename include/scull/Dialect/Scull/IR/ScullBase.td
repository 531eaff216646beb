// The scull dialect, its types and the base classes of its ops.

#ifndef SCULL_BASE_TD
#define SCULL_BASE_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
include "scull/Dialect/Scull/IR/ScullInterfaces.td"

def Scull_Dialect : Dialect {
  let name = "scull";
  let cppNamespace = "::mlir::scull";
  let summary = "Tensor ops with PaddlePaddle's meaning, and their gradients";
  let description = [{
    An op that PaddlePaddle has means what it means there. A *primitive* is
    lowered by the compiler, and every other op decomposes into primitives.
    [Semantics](semantics.md) has the rules that all ops share.

    An op whose operands and results all have one type writes that type once.
    Any other op writes a function type. An optional operand is written apart,
    as `name(%value : type)`, and an attribute that has its default may be left
    out.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let hasConstantMaterializer = 1;
}

class Scull_TensorOf<list<Type> elements, string names>
    : RankedTensorOf<elements, [CPred<
        "!::llvm::cast<::mlir::RankedTensorType>($_self).getEncoding()">],
        "ranked tensor"> {
  let summary = "ranked tensor of " # names;
}

defvar Scull_Floats = [F16, BF16, F32, F64];
defvar Scull_Integers = [I8, I16, I32, I64, UI8, UI16, UI32, UI64];
defvar Scull_Numbers = !listconcat(Scull_Floats, Scull_Integers);

def Scull_FloatTensor : Scull_TensorOf<Scull_Floats, "floats">;
def Scull_NumberTensor : Scull_TensorOf<Scull_Numbers, "floats or integers">;
def Scull_AnyIntegerTensor : Scull_TensorOf<Scull_Integers, "integers">;
def Scull_BitsTensor
    : Scull_TensorOf<!listconcat(Scull_Integers, [I1]), "integers or i1">;
// For labels and indices.
def Scull_IntegerTensor : Scull_TensorOf<[I32, I64], "i32 or i64">;
def Scull_MaskTensor : Scull_TensorOf<[I1], "i1">;
def Scull_Tensor
    : Scull_TensorOf<!listconcat(Scull_Numbers, [I1]), "floats, integers or i1">;

// Unlike I64Attr, this reads back as a signed number.
def Scull_AxisAttr
    : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer attribute"> {
  let convertFromStorage = "$_self.getInt()";
}
def Scull_PlacementAttr : DefaultValuedAttr<Scull_AxisAttr, "-1">;

// Unlike F64Attr, this reads back as a double.
def Scull_RealAttr : FloatAttrBase<F64, "64-bit float attribute"> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}

def Scull_AxesAttr : Attr<Or<[I64Attr.predicate, DenseI64ArrayAttr.predicate]>,
                          "i64 or array<i64>"> {
  let storageType = "::mlir::Attribute";
  let returnType = "::llvm::SmallVector<int64_t>";
  let convertFromStorage = "::mlir::scull::unpackAxes($_self)";
  let constBuilderCall = "::mlir::scull::packAxes($_builder, $0)";
}

// Attributes with a default.
class Scull_Real<string value> : DefaultValuedAttr<Scull_RealAttr, value>;
class Scull_Axis<string value> : DefaultValuedAttr<Scull_AxisAttr, value>;
class Scull_Axes<string value> : DefaultValuedAttr<Scull_AxesAttr, value>;
class Scull_Flag<string value = "false"> : DefaultValuedAttr<BoolAttr, value>;
class Scull_Word<string value> : DefaultValuedStrAttr<StrAttr, value>;

def Scull_Predicate : I64EnumAttr<"Predicate", "comparison", [
    I64EnumAttrCase<"eq", 0>, I64EnumAttrCase<"ne", 1>,
    I64EnumAttrCase<"lt", 2>, I64EnumAttrCase<"le", 3>,
    I64EnumAttrCase<"gt", 4>, I64EnumAttrCase<"ge", 5>]> {
  let cppNamespace = "::mlir::scull";
}

def Scull_Decomposable : DeclareOpInterfaceMethods<DecomposableOpInterface>;
def Scull_Differentiable : DeclareOpInterfaceMethods<DifferentiableOpInterface>;
def Scull_CommonRules : NativeOpTrait<"CommonRules"> {
  let cppNamespace = "::mlir::scull";
}
def Scull_Elementwise : NativeOpTrait<"Elementwise"> {
  let cppNamespace = "::mlir::scull";
}
def Scull_Advanced : NativeOpTrait<"Advanced"> {
  let cppNamespace = "::mlir::scull";
}

// The end of an assembly format: the types of the named operands and results.
class Scull_Signature<list<string> operands, list<string> results = ["out"]> {
  string format = " attr-dict `:` custom<Signature>(\"" # !size(results) #
      "\", " # !interleave(
          !foreach(name, operands # results, "type($" # name # ")"), ", ") # ")";
}

class Scull_Op<string mnemonic, list<Trait> own = []>
    : Op<Scull_Dialect, mnemonic> {
  // Whether a target may lack the op, or a primitive that it decomposes into.
  bit isAdvanced = 0;
  let traits = own # [Pure, Scull_CommonRules] #
      !if(isAdvanced, [Scull_Advanced], []<Trait>);
  let hasVerifier = 1;
  // The heading under which the reference lists the op.
  string group = ?;
}

// An op whose result types follow from its operands. Its one shape rule serves
// its builders, its verifier and shape refinement.
class Scull_InferredOp<string mnemonic, list<Trait> traits = []>
    : Scull_Op<mnemonic, traits # [DeclareOpInterfaceMethods<
        InferTypeOpInterface>]> {
  code shapeRule = "";
  let extraClassDeclaration = [{
    static ::llvm::LogicalResult applyShapeRule(ShapeRule &rule, Adaptor op);
    static bool isCompatibleReturnTypes(::mlir::TypeRange a,
                                        ::mlir::TypeRange b) {
      return ::mlir::succeeded(::mlir::verifyCompatibleShapes(a, b));
    }
  }];
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::inferReturnTypes(
        ::mlir::MLIRContext *context, std::optional<::mlir::Location> loc,
        ::mlir::ValueRange operands, ::mlir::DictionaryAttr attributes,
        ::mlir::OpaqueProperties properties, ::mlir::RegionRange regions,
        ::llvm::SmallVectorImpl<::mlir::Type> &types) {
      Adaptor op(operands, attributes, properties, regions);
      if (::mlir::failed(
              op.verify(loc.value_or(::mlir::UnknownLoc::get(context)))))
        return ::mlir::failure();
      ShapeRule rule(getOperationName(), loc);
      ::llvm::LogicalResult result = applyShapeRule(rule, op);
      ::llvm::append_range(types, rule.getResults());
      return result;
    }
    ::llvm::LogicalResult $cppClass::verify() {
      ShapeRule rule(*this);
      if (::mlir::failed(applyShapeRule(rule, Adaptor(*this))))
        return ::mlir::failure();
      return rule.checkResults(getOperation()->getResultTypes());
    }
  }] # !if(!empty(shapeRule), "", [{
    ::llvm::LogicalResult $cppClass::applyShapeRule(ShapeRule &rule,
                                                    Adaptor op) {
      return rule.}] # shapeRule # ";}");
}

// An op that is defined in terms of others.
class Scull_CompositeOp<string mnemonic, list<Trait> traits = []>
    : Scull_InferredOp<mnemonic, traits # [Scull_Decomposable]>;

// The names in a list of operands, attributes or results.
class Scull_Names<dag items> {
  list<string> all = !foreach(i, !range(!size(items)), !getdagname(items, i));
  list<string> optional = !filter(name, all,
      !isa<Optional>(!getdagarg<Constraint>(items, name)));
  list<string> required = !listremove(all, optional);
  list<int> requiredPlaces = !filter(i, !range(!size(items)),
      !not(!isa<Optional>(!getdagarg<Constraint>(items, i))));
  // MLIR does not check this of operandSegmentSizes.
  list<Trait> hasRequired = !if(!lt(!size(optional), 2), []<Trait>,
      [PredOpTrait<"it has " # !interleave(required, ", "),
          And<!foreach(i, requiredPlaces,
                       CPred<"getODSOperands(" # i # ").size() == 1">)>>]);
}

// The syntax that follows from an op's operands and attributes:
//   %x, %y optional(%z : type) attribute = 1, other = 2 : types
class Scull_Syntax<dag tensors, dag settings, dag outputs> {
  defvar operands = Scull_Names<tensors>;
  defvar attributes = Scull_Names<settings>.all;
  string format =
      !interleave(!foreach(name, operands.required, "$" # name), " `,` ") #
      !interleave(!foreach(name, operands.optional,
          " (`" # name # "` `(` $" # name # "^ `:` type($" # name # ") `)`)?"),
          "") #
      !if(!empty(attributes), "",
          " `` custom<Settings>(\"\\\"" # !interleave(attributes, " ") #
          "\\\"\", $" # !interleave(attributes, ", $") # ")") #
      Scull_Signature<operands.required, Scull_Names<outputs>.all>.format;
}

// A composite op with that syntax.
class Scull_FormulaOp<string mnemonic, dag tensors, dag settings = (ins),
                      dag outputs = (outs Scull_FloatTensor:$out),
                      list<Trait> traits = []>
    : Scull_CompositeOp<mnemonic, traits # Scull_Names<tensors>.hasRequired> {
  let arguments = !con(tensors, settings);
  let results = outputs;
  let assemblyFormat = Scull_Syntax<tensors, settings, outputs>.format;
}

#endif // SCULL_BASE_TD
