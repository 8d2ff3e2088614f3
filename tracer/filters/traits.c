#include "tracer/filters/traits.h"

#include "base/suggestion.h"

bool traits_init(struct traits *traits, const struct filter_options *options,
                 const struct catalog *catalog, struct error *error)
{
    *traits = (struct traits){
        .catalog = catalog,
        .hides_standard_library = options->hides_standard_library,
    };
    const struct strings *texts[TRAIT_PATTERN_KINDS] = {&options->only, &options->without,
                                                        &options->hidden, &options->targets};
    for (size_t kind = 0; kind < TRAIT_PATTERN_KINDS; kind++) {
        if (!patterns_add(&traits->patterns[kind], texts[kind], error))
            return false;
    }
    return true;
}

void traits_deinit(struct traits *traits)
{
    for (size_t kind = 0; kind < TRAIT_PATTERN_KINDS; kind++)
        patterns_deinit(&traits->patterns[kind]);
    ARRAY_FREE(&traits->by_function);
}

bool pattern_matches_traced(const struct pattern *pattern, const struct catalog *catalog,
                            uint32_t function)
{
    const struct traced_function *traced = catalog_function(catalog, function);
    return pattern_matches(pattern, traced->name, traced->linkage_name,
                           catalog_module_of(catalog, traced)->path);
}

static bool is_standard(const char *name)
{
    static const char *const prefixes[] = {
        "std::",    "__gnu_cxx::", "__cxxabiv1::", "core::",   "alloc::",   "hashbrown::",
        "__rust_",  "__rdl_",      "runtime.",     "runtime/", "internal/", "syscall.",
        "reflect.", "sync.",       "fmt.",         "strconv.", "os.",       "unicode/",
    };
    /* Rust's `<&alloc::string::String as Trait>::method` belongs with its type. */
    name += strspn(name, "<&");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    }
    return false;
}

/* Placement new and delete are inline functions of the program, in no namespace. */
static bool serves_standard_library(const struct traced_function *function)
{
    return function->kind == TRACED_LIBRARY_CALL || strcmp(function->name, "operator new") == 0 ||
           strcmp(function->name, "operator delete") == 0;
}

uint8_t traits_work_out(const struct traits *traits, uint32_t function)
{
    uint8_t found = TRAIT_KNOWN;
    for (size_t kind = 0; kind < TRAIT_PATTERN_KINDS; kind++) {
        if (!traits->patterns[kind].count)
            found |= 1 << kind & (TRAIT_ONLY | TRAIT_TARGET);
        ARRAY_EACH(pattern, &traits->patterns[kind])
            found |= pattern_matches_traced(pattern, traits->catalog, function) << kind;
    }
    const struct traced_function *traced = catalog_function(traits->catalog, function);
    if (traits->hides_standard_library && is_standard(traced->name))
        found |= TRAIT_STANDARD | TRAIT_INSIDE;
    else if (traits->hides_standard_library && serves_standard_library(traced))
        found |= TRAIT_INSIDE;
    return found;
}

char *pattern_explain_unmatched(const struct pattern *pattern, const char *option,
                                const struct catalog *catalog)
{
    for (uint32_t function = 0; function < catalog->functions.count; function++) {
        if (pattern_matches_traced(pattern, catalog, function))
            return NULL;
    }
    struct suggestions nearest = {.typed = pattern->name};
    for (uint32_t function = 0; function < catalog->functions.count; function++)
        suggestions_consider(&nearest, catalog_function(catalog, function)->name);
    struct text sentence = {0};
    text_add_format(&sentence, "%s '%s' matches no traced function", option, pattern->text);
    suggestions_describe(&nearest, "", &sentence);
    return text_string(&sentence);
}

void traits_list_unmatched(const struct traits *traits, struct strings *warnings)
{
    static const char *const options[TRAIT_PATTERN_KINDS] = {"-F", "-N", "-H", "-C"};
    for (size_t kind = 0; kind < TRAIT_PATTERN_KINDS; kind++) {
        ARRAY_EACH(pattern, &traits->patterns[kind]) {
            char *warning = pattern_explain_unmatched(pattern, options[kind], traits->catalog);
            if (warning)
                ARRAY_PUSH(warnings, warning);
        }
    }
}
