#include "tracer/views/selection.h"

#include "tracer/filters/traits.h"

bool selection_init(struct selection *selection, const char *option, const char *pattern,
                    const struct catalog *catalog, struct error *error)
{
    *selection = (struct selection){.catalog = catalog};
    if (!pattern)
        return true;
    if (!pattern_init(&selection->pattern, pattern, error))
        return false;
    selection->option = option;
    return true;
}

void selection_deinit(struct selection *selection)
{
    if (selection->option)
        pattern_deinit(&selection->pattern);
    ARRAY_FREE(&selection->verdicts);
}

bool selection_has(struct selection *selection, const struct label *label)
{
    if (!selection->option)
        return true;
    int8_t *verdict = TABLE_AT(&selection->verdicts, label->index);
    if (!*verdict)
        *verdict = pattern_matches_traced(&selection->pattern, selection->catalog, label->function)
                       ? 1
                       : -1;
    return *verdict > 0;
}

bool selection_check(const struct selection *selection, struct error *error)
{
    if (!selection->option)
        return true;
    SCOPED_FREE char *problem =
        pattern_explain_unmatched(&selection->pattern, selection->option, selection->catalog);
    return !problem || error_set(error, "%s", problem);
}
