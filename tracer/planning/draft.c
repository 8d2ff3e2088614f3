#include "tracer/planning/draft.h"

#include "base/sort.h"
#include "symbols/symbols.h"

enum {
    RANK_BITS = 4
};

void draft_add(struct draft *draft, uint64_t file_address, enum rank rank, uint32_t owner,
               struct probe probe)
{
    probe.file_address = file_address;
    ARRAY_PUSH(&draft->order, (struct drafted){file_address << RANK_BITS | rank,
                                               (uint32_t)draft->probes.count, owner});
    ARRAY_PUSH(&draft->probes, probe);
}

void draft_read_code(struct draft *draft)
{
    if (draft->analysis)
        return;
    draft->analysis = record_analysis(draft->record, draft->choice->source);
    draft->functions = module_functions(draft->module, draft->choice->source);
    draft->states = memory_allocate(draft->functions.count, sizeof *draft->states);
}

static enum rank rank_of(const struct drafted *drafted)
{
    return drafted->key & ((1 << RANK_BITS) - 1);
}

/* Overlapping functions share their instructions, and aliases their marks. The first one stays. */
static bool repeats(const struct draft *draft, const struct drafted *earlier,
                    const struct drafted *later)
{
    if (earlier->key != later->key)
        return false;
    enum rank rank = rank_of(later);
    bool may_have_several =
        rank == RANK_INLINED || rank == RANK_MARK || rank == RANK_HOOK || rank == RANK_LIBRARY_CALL;
    return !may_have_several ||
           draft->probes.items[earlier->index].event == draft->probes.items[later->index].event;
}

void draft_finish(struct draft *draft)
{
    struct selection *selection = draft->selection;
    ARRAY_SORT_BY_KEY(&draft->order);
    ARRAY_RESERVE(&selection->probes, draft->order.count);
    ARRAY_EACH(drafted, &draft->order) {
        if (drafted > draft->order.items && repeats(draft, drafted - 1, drafted))
            continue;
        const struct probe *probe = &draft->probes.items[drafted->index];
        ARRAY_PUSH(&selection->probes, *probe);
        ARRAY_PUSH(&selection->owners, drafted->owner);
        selection->has_calls |= drafted->owner != NO_TARGET;
        if (rank_of(drafted) == RANK_ENTRY)
            ARRAY_PUSH(&selection->entries, probe->file_address);
        else if (probe->kind == PROBE_RETURN_SITE)
            ARRAY_PUSH(&selection->return_sites, probe->file_address);
    }
    ARRAY_FREE(&draft->probes);
    ARRAY_FREE(&draft->order);
    free(draft->states);
}

uint64_t draft_find_landmark(const struct draft *draft, const char *linkage_name)
{
    struct symbol symbol;
    bool is_found = module_find_export(draft->module, linkage_name, &symbol) ||
                    (module_facts(draft->module)->has_symbol_table &&
                     module_find_symbol(draft->module, linkage_name, &symbol));
    return is_found && symbol.kind == SYMBOL_FUNCTION ? symbol.file_address : 0;
}
