# calltap_folder(NAME [USES target...]) makes the C files of the current folder one library.
# Only what it USES is linked behind it, so a dependency that points the wrong way fails to link.
function(calltap_folder name)
    cmake_parse_arguments(PARSE_ARGV 1 FOLDER "" "" USES)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${FOLDER_USES})
endfunction()

# calltap_subfolders(OUT) adds each folder below the current one that is a target, and names them.
function(calltap_subfolders out)
    file(GLOB lists CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */CMakeLists.txt)
    list(TRANSFORM lists REPLACE "/.*" "" OUTPUT_VARIABLE folders)
    foreach(folder IN LISTS folders)
        add_subdirectory(${folder})
    endforeach()
    set(${out} ${folders} PARENT_SCOPE)
endfunction()
