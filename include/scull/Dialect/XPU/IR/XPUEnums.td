// The enumerations of the xpu dialect.

#ifndef SCULL_XPU_ENUMS_TD
#define SCULL_XPU_ENUMS_TD

include "mlir/IR/EnumAttr.td"

class XPU_Enum<string name, string summary, list<string> cases>
    : I32EnumAttr<name, summary,
                  !foreach(i, !range(cases),
                           I32EnumAttrCase<cases[i], i, !tolower(cases[i])>)> {
  let cppNamespace = "::mlir::scull::xpu";
}

def XPU_Space : XPU_Enum<"Space", "a memory space",
                         ["Global", "Shared", "Local"]> {
  let genSpecializedAttr = 0;
}
def XPU_FenceScope : XPU_Enum<"FenceScope", "what a fence waits for",
                              ["All", "Shared", "Local"]>;
def XPU_Operator : XPU_Enum<"Operator", "an operation on two vectors",
    ["Add", "Sub", "Mul", "And", "Or", "Xor", "Sll", "Srl"]>;
def XPU_Relation : XPU_Enum<"Relation", "a comparison, which NaN fails",
                            ["Lt", "Le", "Eq"]>;

#endif // SCULL_XPU_ENUMS_TD
