pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET GLOBAL libedit)
calltap_folder(debugger USES inspection recording session trace views PkgConfig::EDIT)
