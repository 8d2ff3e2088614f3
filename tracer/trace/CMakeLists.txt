pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET GLOBAL libxxhash)
calltap_folder(trace USES stacks PkgConfig::ZSTD PkgConfig::XXHASH Threads::Threads)
