scull_dialect(Scull scull
  ScullEnums.h.inc:-gen-enum-decls
  ScullEnums.cpp.inc:-gen-enum-defs)
scull_tablegen(ScullInterfaces.td
  ScullInterfaces.h.inc:-gen-op-interface-decls
  ScullInterfaces.cpp.inc:-gen-op-interface-defs)
