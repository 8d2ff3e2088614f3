calltap_folder(exports USES base views)

# The assembler includes the page's files, so the compiler's list of dependencies lacks them.
file(GLOB page CONFIGURE_DEPENDS page/*)
set_source_files_properties(html.c PROPERTIES
    OBJECT_DEPENDS "${page}"
    COMPILE_DEFINITIONS PAGE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}/page")
