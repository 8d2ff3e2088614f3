/* How to get debug information for a module that has none. */
#include "base/text.h"
#include "symbols/state.h"

#include <glob.h>
#include <unistd.h>

/* Whether a dpkg list has the file. A package may name it with or without /usr in front. */
static bool list_has_file(const char *list_path, const char *path)
{
    SCOPED_FILE FILE *list = fopen(list_path, "re");
    SCOPED_FREE char *line = NULL;
    size_t capacity = 0;
    const char *shorter = starts_with(path, "/usr/") ? path + strlen("/usr") : path;
    while (list && getline(&line, &capacity, list) > 0) {
        line[strcspn(line, "\n")] = '\0';
        if (strcmp(line, path) == 0 || strcmp(line, shorter) == 0)
            return true;
    }
    return false;
}

static char *find_debian_package(const char *path)
{
    SCOPED(globfree) glob_t lists = {0};
    if (glob("/var/lib/dpkg/info/*.list", GLOB_NOSORT, NULL, &lists) != 0)
        return NULL;
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        if (list_has_file(lists.gl_pathv[i], path)) {
            char *package = string_copy(basename(lists.gl_pathv[i]));
            *strrchr(package, '.') = '\0';
            *strchrnul(package, ':') = '\0';
            return package;
        }
    }
    return NULL;
}

static bool is_packaged_place(const char *path)
{
    return starts_with(path, "/opt/") || starts_with(path, "/lib") || starts_with(path, "/bin/") ||
           starts_with(path, "/sbin/") ||
           (starts_with(path, "/usr/") && !starts_with(path, "/usr/local/"));
}

static char *advise(const struct module *module)
{
    SCOPED_FREE char *real_path = module->root_fd ? NULL : realpath(module->facts.path, NULL);
    const char *path = real_path ?: module->facts.path;
    if (!is_packaged_place(path))
        return string_format("%s, or name its debug file's folder with --debug-dir",
                             module->facts.is_go ? "build it without -ldflags '-s -w'"
                                                 : "build it with -g and do not strip it");

    SCOPED_FREE char *package = find_debian_package(path);
    if (package)
        return string_format("install %s-dbgsym or %s-dbg, or set DEBUGINFOD_URLS", package,
                             package);
    if (access("/etc/redhat-release", F_OK) == 0)
        return string_format("run `dnf debuginfo-install %s`, or set DEBUGINFOD_URLS", path);
    return string_copy("install its debug package, set DEBUGINFOD_URLS, or name its debug file's "
                       "folder with --debug-dir");
}

const char *module_debug_advice(struct module *module)
{
    SCOPED_FREE char *advice = advise(module);
    return pool_copy_string(&module->pool, advice, strlen(advice));
}
