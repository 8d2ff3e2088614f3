#include "tracer/probes/patch.h"

#include <inttypes.h>

/* One of a plan's changed spans, three ways. */
struct versions {
    uint64_t address;
    size_t size;
    const uint8_t *original;
    uint8_t *patched, *current;
};

static void versions_deinit(struct versions *versions)
{
    free(versions->patched);
    free(versions->current);
}

static bool versions_load(struct versions *versions, struct span span, const struct layout *layout,
                          const struct module *module, const struct surgery *surgery)
{
    struct bytes file = module_bytes_at(module, span.start);
    size_t size = LESSER(span.end - span.start, file.size);
    *versions = (struct versions){span.start + layout->bias, size, file.data,
                                  memory_copy(file.data, size), memory_resize(NULL, size, 1)};
    layout_patch(layout, versions->address, versions->patched, size);
    return surgery_read(surgery, versions->address, versions->current, size);
}

/*
 * Turns `from` into `to` wherever the two differ and memory has `from`. Returns the offset of the
 * first such place where it has something else, or the size.
 */
static size_t versions_convert(struct versions *versions, const uint8_t *from, const uint8_t *to)
{
    size_t conflict = versions->size;
    if (memcmp(versions->current, from, versions->size) == 0) {
        memcpy(versions->current, to, versions->size);
        return conflict;
    }
    for (size_t offset = versions->size; offset-- > 0;) {
        if (versions->current[offset] == from[offset])
            versions->current[offset] = to[offset];
        else if (from[offset] != to[offset])
            conflict = offset;
    }
    return conflict;
}

static bool span_apply(struct span span, const struct layout *layout, const struct module *module,
                       const struct surgery *surgery, struct error *error)
{
    SCOPED(versions_deinit) struct versions versions;
    if (!versions_load(&versions, span, layout, module, surgery))
        return error_from_errno(error, "its code cannot be read");
    size_t conflict = versions_convert(&versions, versions.original, versions.patched);
    if (conflict < versions.size)
        return error_set(error,
                         "its code in memory differs from the file at %#" PRIx64
                         "; the program or another tool has changed it, so leave that function "
                         "out with -U",
                         span.start + conflict);
    return surgery_write(surgery, versions.address, versions.current, versions.size) ||
           error_from_errno(error, "its code cannot be written");
}

static void span_revert(struct span span, const struct layout *layout, const struct module *module,
                        const struct surgery *surgery)
{
    SCOPED(versions_deinit) struct versions versions;
    if (!versions_load(&versions, span, layout, module, surgery))
        return;
    versions_convert(&versions, versions.patched, versions.original);
    surgery_write(surgery, versions.address, versions.current, versions.size);
}

bool patches_apply(const struct layout *layout, const struct module *module,
                   const struct surgery *surgery, struct error *error)
{
    const struct spans *changed = &layout->plan->changed;
    for (size_t index = 0; index < changed->count; index++) {
        if (span_apply(changed->items[index], layout, module, surgery, error))
            continue;
        while (index-- > 0)
            span_revert(changed->items[index], layout, module, surgery);
        return false;
    }
    return true;
}

void patches_revert(const struct layout *layout, const struct module *module,
                    const struct surgery *surgery)
{
    ARRAY_EACH(span, &layout->plan->changed)
        span_revert(*span, layout, module, surgery);
}
