scull_dialect(XPU xpu
  XPUAttrs.h.inc:-gen-attrdef-decls,-attrdefs-dialect=xpu
  XPUAttrs.cpp.inc:-gen-attrdef-defs,-attrdefs-dialect=xpu)
scull_tablegen(XPUEnums.td
  XPUEnums.h.inc:-gen-enum-decls
  XPUEnums.cpp.inc:-gen-enum-defs)
