#include "tracer/views/labels.h"

#include "base/hash.h"
#include "base/text.h"
#include "tracer/views/short_name.h"

void labels_deinit(struct labels *labels)
{
    ARRAY_FREE(&labels->by_function);
    ARRAY_FREE(&labels->by_index);
    map_deinit(&labels->by_identity);
    pool_deinit(&labels->pool);
}

/* Appends a printable copy that ends with a NUL, and returns its offset. */
static size_t add_field(struct text *text, const char *string)
{
    size_t offset = text->length;
    text_add_printable(text, string, strlen(string));
    text_add_char(text, '\0');
    return offset;
}

static bool labels_are_alike(const struct label *left, const struct label *right)
{
    return left->line == right->line && strcmp(left->name, right->name) == 0 &&
           strcmp(left->module, right->module) == 0 && strcmp(left->file, right->file) == 0;
}

static const char *labels_keep(struct labels *labels, const char *string)
{
    return pool_copy_string(&labels->pool, string, strlen(string));
}

static struct label *labels_create(struct labels *labels, const struct label *draft)
{
    struct label *label = pool_copy(&labels->pool, draft, sizeof *draft);
    label->index = labels->by_index.count;
    label->name = label->shown = labels_keep(labels, draft->name);
    label->name_hash = hash_bytes(label->name, strlen(label->name));
    label->module = labels_keep(labels, draft->module);
    label->file = labels_keep(labels, draft->file);
    label->shown_file = labels->has_full_names ? label->file : basename(label->file);
    if (!labels->has_full_names && strpbrk(label->name, "<:")) {
        SCOPED_TEXT struct text shown = {0};
        text_add_short_name(&shown, label->name);
        label->shown = labels_keep(labels, text_string(&shown));
    }
    label->shown_length = strlen(label->shown);
    bool is_main = strcmp(label->name, "main") == 0;
    if (!labels->home_module || (is_main && !labels->has_main))
        labels->home_module = label->module;
    labels->has_main |= is_main;
    ARRAY_PUSH(&labels->by_index, label);
    return label;
}

const struct label *labels_add(struct labels *labels, uint32_t function)
{
    const struct traced_function *traced = catalog_function(labels->catalog, function);
    SCOPED_TEXT struct text fields = {0};
    add_field(&fields, traced->name);
    size_t module = add_field(&fields, catalog_module_of(labels->catalog, traced)->name);
    size_t file = add_field(&fields, traced->file);
    struct label draft = {
        .function = function,
        .kind = traced->kind,
        .name = fields.bytes,
        .module = fields.bytes + module,
        .file = fields.bytes + file,
        .line = traced->line,
    };

    uint64_t key = hash_bytes(fields.bytes, fields.length) + draft.line;
    struct label *label;
    while ((label = map_get(&labels->by_identity, key)) && !labels_are_alike(label, &draft))
        key++;
    if (!label) {
        label = labels_create(labels, &draft);
        map_put(&labels->by_identity, key, label);
    }
    return *TABLE_AT(&labels->by_function, function) = label;
}
