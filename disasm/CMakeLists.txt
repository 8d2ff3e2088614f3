pkg_check_modules(CAPSTONE REQUIRED IMPORTED_TARGET GLOBAL capstone)
add_subdirectory(stubs)
calltap_folder(disasm USES base symbols stubs PkgConfig::CAPSTONE)
