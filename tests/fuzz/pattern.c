/* Patterns, the names that they meet, and numbers with units. An input is a pattern and a name. */
#include "base/pattern.h"
#include "base/units.h"
#include "symbols/names.h"
#include "tests/fuzz/fuzz.h"
#include "tracer/views/short_name.h"

static void match(const char *typed, const char *linkage_name)
{
    SCOPED_TEXT struct text name = {0};
    SCOPED_TEXT struct text short_name = {0};
    name_add_source(&name, linkage_name);
    text_add_short_name(&short_name, text_string(&name));
    struct name_query query = name_query_for(typed);
    name_query_matches(&query, linkage_name);

    struct error error;
    struct pattern pattern;
    if (!pattern_init(&pattern, typed, &error))
        return;
    pattern_matches(&pattern, text_string(&name), linkage_name, linkage_name);
    assert(pattern_matches_name(&pattern, pattern.name));
    pattern_deinit(&pattern);
}

static void read_back(const char *typed, bool (*parse)(const char *, uint64_t *, struct error *),
                      void (*unparse)(uint64_t, struct text *))
{
    struct error error;
    uint64_t number, again;
    if (!parse(typed, &number, &error))
        return;
    SCOPED_TEXT struct text text = {0};
    unparse(number, &text);
    assert(parse(text_string(&text), &again, &error) && again == number);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    SCOPED_FREE char *text = fuzz_string(data, size);
    char *name = text;
    const char *typed = strsep(&name, "\n");
    match(typed, name ?: "");
    read_back(typed, time_parse, time_unparse);
    read_back(typed, size_parse, size_unparse);
    return 0;
}
