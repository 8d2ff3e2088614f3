/*
 * A draft: a selection while its probes are being gathered, in any order and with repeats.
 *
 * The steps run in the order in which they are declared here, each building on those before it.
 */
#pragma once

#include "tracer/planning/choice.h"
#include "tracer/planning/registry.h"

/* The order of the probes on one instruction: first what ended before it, last what it begins. */
enum rank {
    RANK_LANDING,
    RANK_RETURN_SITE,
    RANK_ENTRY,
    RANK_INLINED,
    RANK_MARK,
    RANK_HOOK,
    RANK_RETURN,
    RANK_LIBRARY_CALL,
    RANK_ESCAPE,
    RANK_LOOP,
};

struct drafted {
    /* The probe's address, and in the lowest bits its rank. */
    uint64_t key;
    /* The probe's index in the draft, and the target that it serves. */
    uint32_t index, owner;
};

struct draft {
    struct planner *planner;
    struct module_record *record;
    struct module *module;
    const struct program *program;
    struct standing standing;
    const struct choice *choice;
    struct selection *selection;

    struct probes probes;
    ARRAY(struct drafted) order;

    /* These are empty until `draft_read_code`. */
    struct analysis *analysis;
    struct functions functions;
    /* In step with `functions`. */
    struct function_state {
        /* Its target, if it is probed; or the one that it is a piece of. */
        bool is_probed, is_adopted;
        uint32_t target;
        /* A call of it may be ended by unprobed code. */
        bool may_escape;
    } * states;
    size_t probed_count, escaping_count;
};

void draft_add(struct draft *draft, uint64_t file_address, enum rank rank, uint32_t owner,
               struct probe probe);

/* Builds the table of functions, which most system libraries never need. */
void draft_read_code(struct draft *draft);

static inline struct function_state *draft_state(const struct draft *draft,
                                                 const struct function *function)
{
    return &draft->states[function - draft->functions.items];
}

/* Whether most of the module's functions are probed. */
static inline bool draft_is_dense(const struct draft *draft)
{
    return draft->probed_count && (draft->probed_count * 2 > draft->functions.count ||
                                   (draft->standing.is_own && draft->planner->selects_all));
}

/* The entry of a run-time function that a hook or a mark goes on; 0 if it is not here. */
uint64_t draft_find_landmark(const struct draft *draft, const char *linkage_name);

/* The PROBE_ESCAPE for a jump out of `function`. */
struct probe draft_escape_probe(struct draft *draft, const struct function *function,
                                const struct site *site);

/* Entries, exits and inlined instances. */
void draft_add_functions(struct draft *draft);
/* Library calls, and the return sites that are armed in advance. */
void draft_add_calls(struct draft *draft);
/* What tells unwinding from a change of stacks. */
void draft_add_marks(struct draft *draft);
/* The standing PROBE_STOPs. */
void draft_add_hooks(struct draft *draft);

/* For a static program: hooks where its own code first runs. False if that is not known. */
bool draft_add_start_hooks(struct draft *draft);

/* Sorts the probes into the selection, and frees the draft. */
void draft_finish(struct draft *draft);
