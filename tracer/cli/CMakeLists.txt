calltap_folder(cli USES base)
target_compile_definitions(cli PUBLIC CALLTAP_VERSION="${PROJECT_VERSION}")
