cmake_minimum_required(VERSION 3.21)
project(calltap VERSION 0.1.0 LANGUAGES C
    DESCRIPTION "Trace every function call of an unmodified program")

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    message(FATAL_ERROR "calltap works only on x86-64 Linux")
endif()

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
include(cmake/flags.cmake)
include(cmake/folder.cmake)
include_directories(${PROJECT_SOURCE_DIR})
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)

add_subdirectory(base)
add_subdirectory(symbols)
add_subdirectory(disasm)
add_subdirectory(tracer)
include(cmake/install.cmake)

pkg_check_modules(CMOCKA QUIET IMPORTED_TARGET cmocka)
if(CMOCKA_FOUND)
    enable_testing()
    add_subdirectory(tests)
else()
    message(STATUS "The tests are left out, because cmocka is not installed")
endif()
