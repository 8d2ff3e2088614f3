calltap_folder(values USES base symbols expressions m)

# The assembler includes this file, so the compiler's list of dependencies lacks it.
set(table ${CMAKE_CURRENT_SOURCE_DIR}/libc_prototypes.txt)
set_source_files_properties(prototypes.c PROPERTIES
    OBJECT_DEPENDS ${table}
    COMPILE_DEFINITIONS LIBC_PROTOTYPES="${table}")
