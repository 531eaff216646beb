scull_dialect(Scull scull
  Dialect/Scull/IR/ScullEnums.h.inc:-gen-enum-decls
  Dialect/Scull/IR/ScullEnums.cpp.inc:-gen-enum-defs)
scull_tablegen(Dialect/Scull/IR/ScullInterfaces.td
  Dialect/Scull/IR/ScullInterfaces.h.inc:-gen-op-interface-decls
  Dialect/Scull/IR/ScullInterfaces.cpp.inc:-gen-op-interface-defs)
scull_dialect(Plan plan)
scull_dialect(RT rt)
scull_dialect(XPU xpu
  Dialect/XPU/IR/XPUAttrs.h.inc:-gen-attrdef-decls,-attrdefs-dialect=xpu
  Dialect/XPU/IR/XPUAttrs.cpp.inc:-gen-attrdef-defs,-attrdefs-dialect=xpu)
scull_tablegen(Dialect/XPU/IR/XPUEnums.td
  Dialect/XPU/IR/XPUEnums.h.inc:-gen-enum-decls
  Dialect/XPU/IR/XPUEnums.cpp.inc:-gen-enum-defs)

scull_passes(Dialect/Scull/Transforms Scull)
scull_passes(Dialect/Plan/Transforms Plan)
scull_passes(Dialect/RT/Transforms RT)
scull_passes(Conversion Conversion)
scull_passes(Target/CPU CPU)
scull_passes(Target/GPU GPU)
scull_passes(Target/XPU XPU)

set(SCULL_SHARES_LLVM 1)
if(SCULL_STATIC_LLVM)
  set(SCULL_SHARES_LLVM 0)
endif()
configure_file(Version.h.in Version.h)
