pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET GLOBAL ncursesw)
calltap_folder(tui USES views cli PkgConfig::NCURSES)
