pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)
calltap_folder(trace USES stacks PkgConfig::ZSTD PkgConfig::XXHASH Threads::Threads)
