pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
calltap_folder(stacks USES base events values PkgConfig::XXHASH)
