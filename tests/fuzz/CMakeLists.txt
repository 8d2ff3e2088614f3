# Each C file is a libFuzzer target. Other builds only compile them, for the warnings and the linter.
file(GLOB fuzzers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
if(NOT CALLTAP_FUZZ)
    add_library(fuzzers OBJECT ${fuzzers})
    target_link_libraries(fuzzers commands)
    return()
endif()

list(TRANSFORM fuzzers REPLACE "\\.c$" "")
foreach(name IN LISTS fuzzers)
    add_executable(fuzz_${name} ${name}.c)
    target_link_libraries(fuzz_${name} commands PkgConfig::CMOCKA -fsanitize=fuzzer)
    calltap_test(fuzz ${name}
        ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/run.py --build ${PROJECT_BINARY_DIR} ${name})
endforeach()
