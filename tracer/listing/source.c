#include "tracer/listing/source.h"

#include "base/map.h"
#include "base/text.h"
#include "symbols/lines.h"

#include <ctype.h>
#include <inttypes.h>

/* How far past its last line of code a function's closing brace is sought. */
enum {
    MOST_TRAILING_LINES = 40
};

/* A function's own copy, or an inlined instance. */
struct copy {
    const struct outcome *outcome;
    struct source_place place;
    bool is_printed;
};

struct copies ARRAY_OF(struct copy);

/* The lines of one function that have code. */
struct coded_lines {
    struct source_place first;
    unsigned last;
    struct map statements;
};

static bool is_same_file(struct source_place left, struct source_place right)
{
    return left.file && right.file && strcmp(left.file, right.file) == 0;
}

static bool is_same_function(const struct copy *left, const struct copy *right)
{
    return left == right ||
           (is_same_file(left->place, right->place) && left->place.line == right->place.line);
}

static void print_line(struct text *line, FILE *out)
{
    SCOPED_TEXT struct text printable = {0};
    text_add_printable(&printable, line->bytes, line->length);
    fprintf(out, "%s\n", text_string(&printable));
    line->length = 0;
}

/* What is inlined into a copy has lines too, maybe further down the same file. */
static bool is_own_code(struct module *module, const struct outcome *outcome, uint64_t address)
{
    const struct scope *scope = module_scope_at(module, address);
    return scope && (outcome->scope ? scope == outcome->scope : !scope->caller);
}

static void add_coded_lines(struct coded_lines *coded, struct module *module,
                            const struct outcome *outcome)
{
    SCOPED_ARRAY struct lines rows = {0};
    ARRAY_EACH(span, outcome->scope ? &outcome->scope->spans : &outcome->function->spans)
        module_lines_in(module, *span, &rows);
    ARRAY_EACH(row, &rows) {
        if (!is_same_file(row->place, coded->first))
            continue;
        if (row->is_statement)
            map_put(&coded->statements, row->place.line, coded);
        if (row->place.line > coded->last && row->span.end > row->span.start &&
            is_own_code(module, outcome, row->span.start))
            coded->last = row->place.line;
    }
}

/* Returns how many more braces the line opens than it closes. */
static int add_source_line(struct text *line, const char *source, size_t length)
{
    enum {
        TAB_WIDTH = 8
    };
    while (length && isspace((unsigned char)source[length - 1]))
        length--;
    int balance = 0;
    for (size_t i = 0, start = line->length; i < length; i++) {
        balance += (source[i] == '{') - (source[i] == '}');
        text_add_char(line, source[i] == '\t' ? ' ' : source[i]);
        while (source[i] == '\t' && (line->length - start) % TAB_WIDTH)
            text_add_char(line, ' ');
    }
    return balance;
}

static void print_numbers_only(const struct coded_lines *coded, int cause, FILE *out)
{
    SCOPED_ARRAY struct addresses numbers = {0};
    MAP_EACH(entry, &coded->statements)
        if (entry->key >= coded->first.line && entry->key <= coded->last)
            ARRAY_PUSH(&numbers, entry->key);
    ARRAY_SORT(&numbers, array_compare_keys);
    fprintf(out, "  cannot read that file (%s); these lines can take a probe:", strerror(cause));
    ARRAY_EACH(number, &numbers)
        fprintf(out, " %" PRIu64, *number);
    fputc('\n', out);
}

static void print_source(const struct coded_lines *coded, FILE *out)
{
    int fd = file_open_in_root(0, coded->first.file);
    SCOPED_FILE FILE *file = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!file) {
        print_numbers_only(coded, errno, out);
        return;
    }
    SCOPED_FREE char *source = NULL;
    SCOPED_TEXT struct text line = {0};
    size_t capacity = 0;
    int open_braces = 0;
    ssize_t length;
    for (unsigned number = 1; (length = getline(&source, &capacity, file)) >= 0; number++) {
        if (number < coded->first.line)
            continue;
        if (number > coded->last &&
            (open_braces <= 0 || number - coded->last > MOST_TRAILING_LINES))
            break;
        if (map_get(&coded->statements, number))
            text_add_format(&line, "%7u  ", number);
        else if (length > 1)
            text_add_format(&line, "%9s", "");
        open_braces += add_source_line(&line, source, (size_t)length);
        print_line(&line, out);
    }
}

static void print_whereabouts(struct module *module, const struct outcome *outcome, FILE *out)
{
    SCOPED_TEXT struct text line = {0};
    text_add_format(&line, "  %#10" PRIx64 "  ", outcome->file_address);
    const struct scope *scope = outcome->scope;
    if (!scope)
        text_add_format(&line, "called as %s",
                        outcome->function->linkage_name ?: outcome_name(outcome));
    for (; scope && scope->caller; scope = scope->caller) {
        text_add_format(&line, "%s %s", scope == outcome->scope ? "inlined in" : ", in",
                        scope->caller->name);
        if (scope->call_place.file)
            text_add_format(&line, " at %s:%u", basename(scope->call_place.file),
                            scope->call_place.line);
    }
    if (outcome->result == TALLY_LEFT_OUT)
        text_add_format(&line, " (left out of %s: %s)", module_facts(module)->name,
                        outcome->reason);
    print_line(&line, out);
}

static void print_function(struct module *module, struct copies *copies, const struct copy *first,
                           FILE *out)
{
    SCOPED_TEXT struct text line = {0};
    text_add_format(&line, "%s in %s", outcome_name(first->outcome), module_facts(module)->name);
    if (first->place.file)
        text_add_format(&line, ", at %s:%u", first->place.file, first->place.line);
    else
        text_add_format(&line, " has no line information: %s", module_debug_advice(module));
    print_line(&line, out);

    struct coded_lines coded = {.first = first->place, .last = first->place.line};
    ARRAY_EACH(copy, copies)
        if (is_same_function(copy, first) && first->place.file)
            add_coded_lines(&coded, module, copy->outcome);
    if (first->place.file)
        print_source(&coded, out);
    map_deinit(&coded.statements);

    fputc('\n', out);
    ARRAY_EACH(copy, copies) {
        if (is_same_function(copy, first)) {
            print_whereabouts(module, copy->outcome, out);
            copy->is_printed = true;
        }
    }
}

size_t source_print(const struct survey *survey, const struct pattern *pattern, FILE *out)
{
    size_t count = 0;
    ARRAY_EACH(module, &survey->modules) {
        SCOPED_ARRAY struct copies copies = {0};
        ARRAY_EACH(outcome, &module->outcomes)
            if (outcome_matches(outcome, pattern))
                ARRAY_PUSH(&copies, (struct copy){
                                        .outcome = outcome,
                                        .place = outcome->scope ? outcome->scope->place
                                                                : function_place(module->module,
                                                                                 outcome->function),
                                    });
        ARRAY_EACH(copy, &copies) {
            if (!copy->is_printed) {
                fputs(count ? "\n" : "", out);
                print_function(module->module, &copies, copy, out);
            }
            count++;
        }
    }
    return count;
}
