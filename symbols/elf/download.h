/* Debug files from the debuginfod servers that DEBUGINFOD_URLS names. */
#pragma once

#include "symbols/module.h"

/* Returns a descriptor and the file's path in the cache, which the caller frees; or -1. */
int debug_file_download(struct module *module, struct bytes build_id, char **path);
