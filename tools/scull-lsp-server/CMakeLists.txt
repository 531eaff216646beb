scull_packaged_tool(scull-lsp-server lspServerMain
  scull-lsp-server.cpp

  LINK_LIBS
  ScullCompiler
  ScullSupport
  ScullTools)
