pkg_check_modules(LIBUNWIND REQUIRED IMPORTED_TARGET GLOBAL libunwind-ptrace libunwind-generic)
calltap_folder(process USES base PkgConfig::LIBUNWIND)
