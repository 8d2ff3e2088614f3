#include "symbols/lines.h"

#include "symbols/conventions/habits.h"
#include "symbols/dwarf/entries.h"
#include "symbols/dwarf/line_table.h"
#include "symbols/function_table.h"
#include "symbols/scopes.h"

#include <limits.h>

static struct line line_from(struct module *module, struct unit *unit, const struct line_row *row)
{
    return (struct line){
        .span = {row->file_address, row[1].file_address},
        .place = {unit_file(module, unit, row->file), row->line},
        .is_statement = row->is_statement,
        .is_prologue_end = row->is_prologue_end,
    };
}

bool module_line_at(struct module *module, uint64_t file_address, struct line *line)
{
    struct unit *unit = unit_at(module, file_address);
    struct line_rows rows = unit ? unit_rows(module, unit) : (struct line_rows){0};
    size_t rank = ARRAY_RANK(&rows, file_address);
    if (!unit || !rank || rows.items[rank - 1].is_end)
        return false;

    const struct line_row *last = &rows.items[rank - 1], *row = last;
    while (!row->is_statement && row > rows.items && !row[-1].is_end &&
           row[-1].file_address == last->file_address)
        row--;
    *line = line_from(module, unit, row->is_statement ? row : last);
    line->span.end = last[1].file_address;
    return true;
}

void module_lines_in(struct module *module, struct span span, struct lines *lines)
{
    struct unit *unit = unit_at(module, span.start);
    struct line_rows rows = unit ? unit_rows(module, unit) : (struct line_rows){0};
    for (size_t i = ARRAY_RANK(&rows, span.start - 1);
         i < rows.count && rows.items[i].file_address < span.end; i++)
        if (!rows.items[i].is_end)
            ARRAY_PUSH(lines, line_from(module, unit, &rows.items[i]));
}

static bool is_same_file(const char *path, const char *wanted)
{
    size_t length = strlen(path), wanted_length = strlen(wanted);
    return length >= wanted_length && strcmp(path + length - wanted_length, wanted) == 0 &&
           (length == wanted_length || path[length - wanted_length - 1] == '/');
}

struct line_search {
    const char *file;
    unsigned wanted, nearest;
    bool has_file;
    struct lines candidates; /* all on the line `nearest` */
};

static void search_unit(struct module *module, struct unit *unit, struct line_search *search)
{
    size_t count = unit_file_count(module, unit);
    SCOPED_FREE bool *is_wanted = memory_allocate(count + 1, sizeof(bool));
    const char *name = basename(search->file);
    bool has_file = false;
    for (size_t i = 0; i < count; i++) {
        is_wanted[i] = strcmp(unit_file_name(module, unit, i), name) == 0 &&
                       is_same_file(unit_file(module, unit, i) ?: "", search->file);
        has_file |= is_wanted[i];
    }
    if (!has_file)
        return;

    search->has_file = true;
    struct line_rows rows = unit_rows(module, unit);
    ARRAY_EACH(row, &rows) {
        if (row->is_end || !row->is_statement || row->file >= count || !is_wanted[row->file] ||
            row->line < search->wanted || row->line > search->nearest)
            continue;
        if (row->line < search->nearest)
            search->candidates.count = 0;
        search->nearest = row->line;
        ARRAY_PUSH(&search->candidates, line_from(module, unit, row));
    }
}

bool module_find_line(struct module *module, const char *file, unsigned line, struct lines *found)
{
    while (file[0] == '.' && file[1] == '/')
        file += 2;
    struct line_search search = {file, GREATER(line, 1), UINT_MAX, .has_file = false};
    struct debug_info *info = module_debug_info(module);
    ARRAY_EACH(unit, &info->units)
        search_unit(module, *unit, &search);

    /* Rows are by address, so a scope's first is its lowest; but a cold piece may lie lower. */
    SCOPED(map_deinit) struct map seen = {0};
    for (int is_cold_pass = 0; is_cold_pass < 2; is_cold_pass++) {
        ARRAY_EACH(candidate, &search.candidates) {
            uint64_t start = candidate->span.start;
            const struct function *function =
                module_function_at(module, FUNCTIONS_FROM_DEBUG, start);
            if (!function || span_holds(function->spans.items[0], start) == is_cold_pass)
                continue;
            uint64_t key = (uintptr_t)module_scope_at(module, start) ?: (uintptr_t)function;
            if (!map_get(&seen, key))
                ARRAY_PUSH(found, *candidate);
            map_put(&seen, key, candidate);
        }
    }
    ARRAY_FREE(&search.candidates);
    return search.has_file;
}

/* `push %rbp; mov %rsp,%rbp`, perhaps after an endbr64. */
static bool sets_frame_pointer(const struct module *module, uint64_t entry)
{
    struct bytes code = module_bytes_at(module, entry);
    return code.size >= 8 && (memcmp(code.data, "\x55\x48\x89\xe5", 4) == 0 ||
                              memcmp(code.data, "\xf3\x0f\x1e\xfa\x55\x48\x89\xe5", 8) == 0);
}

uint64_t function_after_prologue(struct module *module, const struct function *function)
{
    const struct function *described = function_with_dwarf(module, function);
    struct unit *unit = described ? function_details(module, described)->unit : NULL;
    if (!unit || unit->language == LANGUAGE_ASSEMBLY) {
        bool has_endbr = module_bytes_at(module, function->entry).data[0] == 0xf3;
        bool has_prologue = !unit && sets_frame_pointer(module, function->entry);
        return function->entry + (has_prologue ? 4 + 4 * has_endbr : 0);
    }
    if (unit->compiler == COMPILER_GCC && unit_habits(module, unit)->tracks_variables)
        return function->entry;

    SCOPED_ARRAY struct lines lines = {0};
    module_lines_in(module, function->spans.items[0], &lines);
    ARRAY_EACH(line, &lines)
        if (line->is_prologue_end)
            return line->span.start;

    /* gcc marks no end, but begins a second row there. */
    ARRAY_EACH(line, &lines)
        if (line->is_statement && line->place.line && line->span.start > function->entry)
            return line->span.start;
    return function->entry;
}
