/*
 * libdebuginfod is loaded only when it is needed, as libdw does it: it brings some thirty
 * libraries, and loading them takes longer than a whole trace of a small program.
 */
#include "symbols/elf/download.h"

#include "base/progress.h"
#include "symbols/state.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>

#define LIBRARY_FUNCTION(library, name) ((__typeof__(name) *)dlsym(library, #name))

static void *load_library(void)
{
    return dlopen(DEBUGINFOD_SONAME, RTLD_LAZY | RTLD_NODELETE);
}

static int show_progress(debuginfod_client *client, long done, long total)
{
    void *library = load_library();
    struct progress *progress = LIBRARY_FUNCTION(library, debuginfod_get_user_data)(client);
    progress_update(progress, GREATER(done, 0), GREATER(total, 0));
    dlclose(library);
    return 0;
}

static int fetch(void *library, const struct module *module, struct bytes build_id, char **path)
{
    /* elfutils can be built with a stand-in for this library, which fails with ENOSYS. */
    debuginfod_client *client = LIBRARY_FUNCTION(library, debuginfod_begin)();
    if (!client)
        return errno == ENOSYS ? -ENOSYS : -ENOMEM;

    SCOPED_FREE char *label =
        string_format("downloading debug information for %s", module->facts.name);
    SCOPED_PROGRESS struct progress progress = progress_begin(label);
    LIBRARY_FUNCTION(library, debuginfod_set_user_data)(client, &progress);
    LIBRARY_FUNCTION(library, debuginfod_set_progressfn)(client, show_progress);
    __typeof__(debuginfod_find_debuginfo) *find =
        LIBRARY_FUNCTION(library, debuginfod_find_debuginfo);
    int fd = find(client, build_id.data, (int)build_id.size, path);
    LIBRARY_FUNCTION(library, debuginfod_end)(client);
    return fd;
}

int debug_file_download(struct module *module, struct bytes build_id, char **path)
{
    const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);
    if (!servers || !servers[strspn(servers, " ")])
        return -1;
    void *library = load_library();
    if (!library) {
        module_add_problem(module, "DEBUGINFOD_URLS is set, but %s is not installed",
                           DEBUGINFOD_SONAME);
        return -1;
    }

    int fd = fetch(library, module, build_id, path);
    dlclose(library);
    if (fd < 0 && fd != -ENOENT)
        module_add_problem(module, "cannot download debug information for %s from %s: %s",
                           module->facts.name, servers, strerror(-fd));
    return GREATER(fd, -1);
}
