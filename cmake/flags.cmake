# How everything is compiled.
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
# Assertions stay on, whatever the build type or a packager's flags say.
add_compile_options(-UNDEBUG)
add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra)

# A warning that a newer compiler has invented should not stop a user's build.
set(checked_compiler OFF)
if("${CMAKE_C_COMPILER_ID} ${CMAKE_C_COMPILER_VERSION}" MATCHES "^(GNU 12|Clang 14)\\.")
    set(checked_compiler ON)
endif()
option(CALLTAP_WERROR "Treat warnings as errors" ${checked_compiler})
if(CALLTAP_WERROR)
    add_compile_options(-Werror)
endif()

option(CALLTAP_FUZZ "Build the fuzzers too, and everything with the sanitizers; needs clang")
if(CALLTAP_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link)
endif()

option(CALLTAP_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer")
if(CALLTAP_SANITIZE OR CALLTAP_FUZZ)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all
        -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

option(CALLTAP_COVERAGE "Count the lines that run, for gcov")
if(CALLTAP_COVERAGE)
    add_compile_options(--coverage -fprofile-update=atomic)
    add_link_options(--coverage)
endif()
