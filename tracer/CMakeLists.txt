calltap_subfolders(folders)

# Nothing names a command: the linker gathers them, so their objects go straight into the program.
file(GLOB commands CONFIGURE_DEPENDS commands/*.c)
add_executable(calltap main.c ${commands})
target_link_libraries(calltap PRIVATE ${folders} Threads::Threads)
