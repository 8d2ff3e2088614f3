#include "tracer/listing/table.h"

#include "base/json.h"
#include "symbols/names.h"

#include <inttypes.h>

static const char *const probe_words[TALLY_KINDS] = {
    [TALLY_JUMP] = "jump",
    [TALLY_TRAP] = "trap",
    [TALLY_LEFT_OUT] = "none",
};

static const struct kind_words {
    const char *json, *singular, *plural;
} kind_words[] = {
    [TRACED_FUNCTION] = {"function", "function", "functions"},
    [TRACED_LIBRARY_CALL] = {"library call", "library call site", "library call sites"},
    [TRACED_INLINED] = {"inlined", "inlined instance", "inlined instances"},
};

struct row {
    /* Of a library call's sites, the first of those that fared worst. */
    const struct outcome *outcome;
    size_t sites;
};

struct rows ARRAY_OF(struct row);

struct totals {
    size_t counts[COUNT_OF(kind_words)][TALLY_KINDS];
};

static int compare_rows(const void *left_pointer, const void *right_pointer)
{
    const struct outcome *left = ((const struct row *)left_pointer)->outcome;
    const struct outcome *right = ((const struct row *)right_pointer)->outcome;
    int order = ORDER_OF(left->kind, right->kind);
    if (!order && left->kind == TRACED_LIBRARY_CALL)
        order = strcmp(left->name, right->name) ?: ORDER_OF(right->result, left->result);
    return order ?: ORDER_OF(left->file_address, right->file_address);
}

static struct rows rows_of(const struct surveyed_module *module)
{
    struct rows rows = {0};
    ARRAY_EACH(outcome, &module->outcomes)
        ARRAY_PUSH(&rows, (struct row){outcome, 1});
    ARRAY_SORT(&rows, compare_rows);

    size_t kept = 0;
    ARRAY_EACH(row, &rows) {
        struct row *last = kept ? &rows.items[kept - 1] : NULL;
        if (last && last->outcome->kind == TRACED_LIBRARY_CALL &&
            row->outcome->kind == TRACED_LIBRARY_CALL &&
            strcmp(last->outcome->name, row->outcome->name) == 0)
            last->sites++;
        else
            rows.items[kept++] = *row;
    }
    rows.count = kept;
    return rows;
}

static void add_name(struct text *line, const char *name)
{
    text_add_printable(line, name, strlen(name));
}

/* `parse.isra.0` is shown as `parse`, so its copies need something to tell them apart. */
static void add_clone_suffix(struct text *line, const struct function *function)
{
    const char *name = function->linkage_name;
    if (name && function->language != LANGUAGE_GO && name[name_stem_length(name)]) {
        text_add(line, " [");
        add_name(line, name + name_stem_length(name));
        text_add_char(line, ']');
    }
}

static void add_text_row(struct text *line, const struct surveyed_module *module,
                         const struct row *row)
{
    const struct outcome *outcome = row->outcome;
    text_add_format(line, "  %#10" PRIx64 "  %s   ", outcome->file_address,
                    probe_words[outcome->result]);
    add_name(line, outcome_name(outcome));
    switch (outcome->kind) {
    case TRACED_FUNCTION:
        add_clone_suffix(line, outcome->function);
        break;
    case TRACED_LIBRARY_CALL:
        text_add_char(line, '@');
        add_name(line, module_facts(outcome->module)->name);
        text_add_format(line, " [%zu call site%s]", row->sites, row->sites == 1 ? "" : "s");
        break;
    case TRACED_INLINED:
        text_add(line, " [inlined in ");
        add_name(line, outcome->function ? function_name(module->module, outcome->function) : "?");
        text_add_char(line, ']');
        break;
    }
    if (outcome->reason) {
        text_add(line, "  (");
        add_name(line, outcome->reason);
        text_add_char(line, ')');
    }
    text_add_char(line, '\n');
}

static void print_totals(const struct totals *totals, FILE *out)
{
    for (size_t kind = 0; kind < COUNT_OF(kind_words); kind++) {
        const size_t *counts = totals->counts[kind];
        size_t sum = counts[TALLY_JUMP] + counts[TALLY_TRAP] + counts[TALLY_LEFT_OUT];
        if (sum || kind == TRACED_FUNCTION)
            fprintf(out, "%zu %s selected: %zu by jump, %zu by trap, %zu left out\n", sum,
                    sum == 1 ? kind_words[kind].singular : kind_words[kind].plural,
                    counts[TALLY_JUMP], counts[TALLY_TRAP], counts[TALLY_LEFT_OUT]);
    }
}

static void print_line(struct text *line, FILE *out)
{
    fputs(text_string(line), out);
    line->length = 0;
}

void table_print_text(const struct survey *survey, FILE *out)
{
    struct totals totals = {0};
    SCOPED_TEXT struct text line = {0};
    ARRAY_EACH(module, &survey->modules) {
        add_name(&line, module_facts(module->module)->path);
        text_add(&line, "\n     ADDRESS  PROBE  FUNCTION\n");
        SCOPED_ARRAY struct rows rows = rows_of(module);
        ARRAY_EACH(row, &rows) {
            add_text_row(&line, module, row);
            print_line(&line, out);
        }
        fputc('\n', out);
        ARRAY_EACH(outcome, &module->outcomes)
            totals.counts[outcome->kind][outcome->result]++;
    }
    print_totals(&totals, out);
}

static void add_member(struct text *line, const char *key, const char *value)
{
    text_add_format(line, ",\"%s\":", key);
    text_add_json(line, value);
}

static void add_json_row(struct text *line, const struct surveyed_module *module,
                         const struct row *row)
{
    const struct outcome *outcome = row->outcome;
    text_add(line, "{\"function\":");
    text_add_json(line, outcome_name(outcome));
    add_member(line, "module", module_facts(outcome->module)->name);
    text_add_format(line, ",\"address\":\"%#" PRIx64 "\"", outcome->file_address);
    add_member(line, "probe", probe_words[outcome->result]);
    if (outcome->reason)
        add_member(line, "reason", outcome->reason);
    add_member(line, "kind", kind_words[outcome->kind].json);
    if (outcome->kind == TRACED_FUNCTION && outcome->function->linkage_name)
        add_member(line, "linkage_name", outcome->function->linkage_name);
    if (outcome->kind == TRACED_LIBRARY_CALL) {
        add_member(line, "caller", module_facts(module->module)->name);
        text_add_format(line, ",\"sites\":%zu", row->sites);
    }
    text_add_char(line, '}');
}

void table_print_json(const struct survey *survey, FILE *out)
{
    SCOPED_TEXT struct text line = {0};
    const char *separator = "\n";
    fputc('[', out);
    ARRAY_EACH(module, &survey->modules) {
        SCOPED_ARRAY struct rows rows = rows_of(module);
        ARRAY_EACH(row, &rows) {
            text_add(&line, separator);
            add_json_row(&line, module, row);
            print_line(&line, out);
            separator = ",\n";
        }
    }
    fputs("\n]\n", out);
}
