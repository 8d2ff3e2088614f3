pkg_check_modules(LIBDW REQUIRED IMPORTED_TARGET GLOBAL libdw libelf)
pkg_check_modules(INFLATERS REQUIRED IMPORTED_TARGET GLOBAL libdeflate liblzma libzstd)
pkg_check_modules(SYMBOLS_CAPSTONE REQUIRED IMPORTED_TARGET GLOBAL capstone)
find_library(LIBIBERTY iberty REQUIRED)

calltap_folder(symbols USES base PkgConfig::LIBDW PkgConfig::INFLATERS PkgConfig::SYMBOLS_CAPSTONE
    ${LIBIBERTY} Threads::Threads ${CMAKE_DL_LIBS})

# The headers in this folder are the interface. What is behind them is in these three.
file(GLOB parts CONFIGURE_DEPENDS elf/*.c dwarf/*.c conventions/*.c)
target_sources(symbols PRIVATE ${parts})
