enable_language(ASM)
calltap_folder(stubs USES base symbols)
target_sources(stubs PRIVATE helpers.S)
