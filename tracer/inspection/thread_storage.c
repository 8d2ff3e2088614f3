#include "tracer/inspection/thread_storage.h"

#include "symbols/symbols.h"

#include <link.h>

enum {
    MOST_LINK_MAPS = 65536,
    /* In glibc's thread control block, and in the vector that it points at. */
    VECTOR_OFFSET = 8,
    VECTOR_ENTRY_BYTES = 16,
};

/* How glibc describes a member of its private structs to debuggers. */
struct field_description {
    uint32_t bits, count, offset;
};

static bool read_word(const struct thread *thread, uint64_t address, uint64_t *word)
{
    return thread_read(thread, address, word, sizeof *word) == sizeof *word;
}

static bool read_export(const struct thread *thread, const struct loaded_modules *modules,
                        const char *name, void *out, size_t size)
{
    struct symbol symbol;
    ARRAY_EACH(loaded, modules) {
        if (module_find_export(loaded->module, name, &symbol))
            return thread_read(thread, symbol.file_address + loaded->bias, out, size) == size;
    }
    return false;
}

static bool find_module_number(const struct thread *thread, const struct loaded_modules *modules,
                               uint64_t bias, uint64_t *number)
{
    struct r_debug loader;
    struct field_description field;
    if (!read_export(thread, modules, "_r_debug", &loader, sizeof loader) ||
        !read_export(thread, modules, "_thread_db_link_map_l_tls_modid", &field, sizeof field))
        return false;
    uint64_t address = (uintptr_t)loader.r_map;
    struct link_map link;
    for (unsigned count = 0;
         count < MOST_LINK_MAPS && thread_read(thread, address, &link, sizeof link) == sizeof link;
         count++, address = (uintptr_t)link.l_next) {
        if (link.l_addr == bias)
            return read_word(thread, address + field.offset, number);
    }
    return false;
}

bool thread_storage_find(const struct thread *thread, const struct loaded_modules *modules,
                         const struct module *module, uint64_t *block)
{
    const struct loaded_module *loaded = modules_find(modules, module);
    uint64_t base = thread->registers.fs_base, number, vector, length;
    if (!loaded || !base)
        return false;
    /* The ABI puts the executable's block just below the thread pointer. */
    if (loaded == modules->items) {
        const struct module_facts *facts = module_facts(module);
        *block = base - ROUND_UP(facts->tls_size, GREATER(facts->tls_alignment, 1));
        return true;
    }
    return find_module_number(thread, modules, loaded->bias, &number) &&
           read_word(thread, base + VECTOR_OFFSET, &vector) &&
           read_word(thread, vector - VECTOR_ENTRY_BYTES, &length) && number <= length &&
           read_word(thread, vector + number * VECTOR_ENTRY_BYTES, block) && *block &&
           *block != UINT64_MAX;
}
