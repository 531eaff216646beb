scull_embed(PaddleOpFiles Files
  scull-paddle.h scull-paddle-cpu.h scull-paddle-xpu.h)

scull_library(ScullPaddleOp
  Derivatives.cpp
  PaddleOp.cpp
  Sources.cpp

  LINK_LIBS
  ScullAOT
  ScullCompiler
  ScullDialect
  ScullEntryPoints
  ScullPlanDialect
  ScullRTDialect
  ScullSupport
  ScullTargetCommon
  ScullTensorIO)
