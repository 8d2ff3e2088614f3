# calltap_folder(NAME [USES target...]) makes the C files of the current folder one library.
# Only what it USES is linked behind it, so a dependency that points the wrong way fails to link.
function(calltap_folder name)
    cmake_parse_arguments(PARSE_ARGV 1 FOLDER "" "" USES)
    file(GLOB sources CONFIGURE_DEPENDS *.c)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC ${FOLDER_USES})
endfunction()

# calltap_subfolders() adds each folder below the current one that is a target.
function(calltap_subfolders)
    file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
    foreach(list IN LISTS lists)
        get_filename_component(folder ${list} DIRECTORY)
        add_subdirectory(${folder})
    endforeach()
endfunction()
