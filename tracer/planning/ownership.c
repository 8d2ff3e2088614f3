#include "tracer/planning/ownership.h"

#include "base/pattern.h"
#include "base/prefix.h"

static const char *const system_folders[] = {
    "/lib/",           "/lib64/",           "/usr/lib/",   "/usr/lib64/", "/usr/libexec/",
    "/usr/local/lib/", "/usr/local/lib64/", "/nix/store/", "/gnu/store/",
};

static const char *const sanitizer_libraries[] = {
    "libasan", "libhwasan", "liblsan", "libtsan", "libubsan", "libclang_rt.*",
};

/* The name by which programs ask for it. */
static const char *public_name(const struct module *module)
{
    const struct module_facts *facts = module_facts(module);
    return facts->soname ? facts->soname : facts->name;
}

/* musl's loader is its C library, and goes by either name. */
static bool is_musl(const struct module *module)
{
    const char *name = public_name(module);
    return strcmp(name, "libc.so") == 0 || module_glob_matches("ld-musl-*", name) ||
           module_glob_matches("libc.musl-*", name);
}

bool module_is_loader(const struct module *module)
{
    return is_musl(module) || module_glob_matches("ld-linux-x86-64", public_name(module));
}

bool module_is_vdso(const struct module *module)
{
    return module_glob_matches("linux-vdso", public_name(module));
}

bool module_is_static_program(const struct module *module)
{
    const struct module_facts *facts = module_facts(module);
    return facts->entry && !facts->interpreter && !facts->needed.count && !facts->soname &&
           !module_is_loader(module);
}

static bool is_c_library(const struct module *module)
{
    const char *name = public_name(module);
    return is_musl(module) || strcmp(name, "libc.so.6") == 0 ||
           strcmp(name, "libpthread.so.0") == 0;
}

bool module_has_c_library(const struct module *module)
{
    return is_c_library(module) || module_is_static_program(module);
}

bool module_is_system_library(const struct module *module)
{
    const char *path = module_facts(module)->path;
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        if (starts_with(path, system_folders[i]))
            return true;
    for (size_t i = 0; i < COUNT_OF(sanitizer_libraries); i++)
        if (module_glob_matches(sanitizer_libraries[i], public_name(module)))
            return true;
    return is_c_library(module) || module_is_loader(module) || module_is_vdso(module);
}

bool module_has_symbols(struct module *module)
{
    return module_facts(module)->has_symbol_table || module_debug_status(module).has_symbol_table;
}
