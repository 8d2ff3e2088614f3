/*
 * The probes at call sites: library calls, and the return sites that are armed in advance.
 *
 * Arming a site late means a new plan and a stop of every thread, so where many functions may
 * escape, every call that may end in unprobed code is armed now.
 */
#include "tracer/planning/library_calls.h"

#include "tracer/planning/name_list.h"

/* Up to this many escaping functions, late arming is cheaper than decoding the whole module. */
enum {
    FEW_ESCAPING = 16
};
/* A longer chain of tail jumps through unprobed functions is left to late arming. */
enum {
    MOST_UNPROBED_JUMPS = 3
};

static const char *const never_returning[] = {
    "abort",           "exit",
    "_exit",           "_Exit",
    "quick_exit",      "pthread_exit",
    "longjmp",         "_longjmp",
    "siglongjmp",      "__longjmp_chk",
    "__assert_fail",   "__stack_chk_fail*",
    "__cxa_throw",     "__cxa_rethrow",
    "_Unwind_Resume",  "_ZSt9terminatev",
    "_ZSt??__throw_*", NULL,
};

static const char *const setjmp_names[] = {"setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", NULL};

/* The function whose calls are being probed. */
struct caller {
    struct proposal *proposal;
    struct library_calls *calls;
    const struct function *function;
    bool is_go;
};

static bool is_call(const struct site *site)
{
    return site->kind == SITE_CALL || site->kind == SITE_INDIRECT_CALL;
}

static void add_return_site(const struct caller *caller, const struct site *site, uint32_t owner,
                            struct return_site details)
{
    if (!site->may_return)
        return;
    details.is_go = caller->is_go;
    proposal_add(caller->proposal, site->file_address + site->length, RANK_RETURN_SITE, owner,
                 registry_return_site_probe(caller->proposal->planner, details));
}

/* Returns the new target. */
static uint32_t add_library_entry(const struct caller *caller, const struct site *site,
                                  struct registration *registration, struct recipe condition)
{
    struct proposal *proposal = caller->proposal;
    uint32_t owner = (uint32_t)proposal->selection->targets.count;
    ARRAY_PUSH(&proposal->selection->targets,
               (struct target){
                   .file_address = site->file_address,
                   .kind = TRACED_LIBRARY_CALL,
                   .function = caller->function,
                   .name = catalog_function(proposal->planner->catalog, registration->index)->name,
                   .registration = registration,
               });
    struct probe probe = registry_entry_probe(proposal->planner, registration);
    probe.moment = PROBE_ON_BRANCH;
    probe.condition = condition;
    proposal_add(proposal, site->file_address, RANK_LIBRARY_CALL, owner, probe);

    const struct function_state *state = proposal_state(proposal, caller->function);
    if (!is_call(site) && !state->is_probed && !state->is_adopted)
        proposal_add(proposal, site->file_address, RANK_ESCAPE, owner,
                     proposal_escape_probe(proposal, caller->function, site));
    return owner;
}

/* Where a branch leads, if its operand says. */
static struct callee callee_of(const struct caller *caller, const struct site *site)
{
    struct proposal *proposal = caller->proposal;
    bool is_indirect = site->kind == SITE_INDIRECT_CALL || site->kind == SITE_INDIRECT_TAIL_JUMP;
    const struct import *import = is_indirect
                                      ? module_import_at_slot(proposal->module, site->target)
                                      : module_import_at_plt(proposal->module, site->target);
    if (import)
        return *library_calls_to_import(caller->calls, import);
    const struct function *function =
        is_indirect ? NULL
                    : module_function_at(proposal->module, proposal->choice->source, site->target);
    if (!function || function->entry != site->target ||
        proposal_state(proposal, function)->is_probed)
        return (struct callee){.function = function, .is_unknown = is_indirect};
    return *library_calls_to_function(caller->calls, function);
}

static bool is_tail_jump(const struct site *site)
{
    return site->kind == SITE_TAIL_JUMP || site->kind == SITE_CONDITIONAL_TAIL_JUMP ||
           site->kind == SITE_INDIRECT_TAIL_JUMP;
}

/* Whether a call may be ended by unprobed code while a frame is open. It errs towards yes. */
static bool may_escape(const struct caller *caller, struct callee callee, int jumps_left)
{
    struct proposal *proposal = caller->proposal;
    if (!callee.function || callee.registration)
        return callee.is_unknown || callee.is_own || callee.may_be_probed || callee.registration;
    const struct function_state *state = proposal_state(proposal, callee.function);
    if (state->is_probed || !jumps_left)
        return state->may_escape;

    struct function_sites sites = analysis_sites(proposal->analysis, callee.function);
    ARRAY_EACH(site, &sites)
        if (is_tail_jump(site) && may_escape(caller, callee_of(caller, site), jumps_left - 1))
            return true;
    return false;
}

/* A site that is armed costs next to nothing only if its callee is probed, or nearly always is. */
static bool is_worth_arming(const struct caller *caller, struct callee callee)
{
    const struct proposal *proposal = caller->proposal;
    if (proposal->arming == ARMING_FULL)
        return may_escape(caller, callee, MOST_UNPROBED_JUMPS);
    if (callee.function)
        return proposal_state(proposal, callee.function)->may_escape;
    return proposal_is_dense(proposal) &&
           (callee.is_unknown ? proposal->escaping_count : callee.may_be_probed);
}

static void add_call(const struct caller *caller, const struct site *site, struct callee callee)
{
    struct proposal *proposal = caller->proposal;
    bool is_setjmp = callee.linkage_name && name_list_has(setjmp_names, callee.linkage_name);
    if (callee.registration) {
        uint32_t owner = add_library_entry(caller, site, callee.registration, (struct recipe){0});
        if (!name_list_has(never_returning, callee.linkage_name ?: ""))
            add_return_site(
                caller, site, owner,
                (struct return_site){.callee = callee.registration, .is_landing = is_setjmp});
        return;
    }
    if (!site->may_return)
        return;

    if (is_setjmp)
        proposal_add(
            proposal, site->file_address + site->length, RANK_LANDING, NO_TARGET,
            registry_mark_probe(proposal->planner, ROLE_LANDING, (struct recipe){0}, false));
    if (!is_worth_arming(caller, callee))
        return;
    const struct function_state *state =
        callee.function ? proposal_state(proposal, callee.function) : NULL;
    const struct registration *probed =
        state && state->is_probed ? proposal->selection->targets.items[state->target].registration
                                  : NULL;
    add_return_site(caller, site, NO_TARGET,
                    (struct return_site){.callee = probed, .may_end_others = true});
}

/* Appends the slot of each `mov slot(%rip), REGISTER`. A false find only costs a comparison. */
static void find_loaded_slots(const struct caller *caller, enum register_number wanted,
                              struct addresses *slots)
{
    enum {
        LOAD_LENGTH = 7,
        OPCODE_LOAD = 0x8b,
        MODRM_RIP = 0x05,
        MODRM_REGISTER_BITS = 0x38
    };
    ARRAY_EACH(span, &caller->function->spans) {
        struct bytes code = module_bytes_at(caller->proposal->module, span->start);
        size_t size = LESSER(code.size, span->end - span->start);
        for (size_t i = 0; i + LOAD_LENGTH <= size; i++) {
            const uint8_t *at = code.data + i;
            struct instruction load;
            if (at[1] == OPCODE_LOAD && (at[2] & ~MODRM_REGISTER_BITS) == MODRM_RIP &&
                instruction_decode((struct bytes){at, LOAD_LENGTH}, span->start + i, &load) &&
                load.is_rip_relative && (load.rex & REX_W) &&
                instruction_operands(&load).reg == wanted)
                ARRAY_PUSH(slots, load.target);
        }
    }
    ARRAY_SORT(slots, array_compare_keys);
}

/*
 * Without a PLT, clang and rustc keep a library function's address in a register across a loop.
 * The probe compares the register with the GOT slot, so no data flow has to be followed.
 */
static void add_calls_through_register(const struct caller *caller, const struct site *site)
{
    struct proposal *proposal = caller->proposal;
    struct instruction branch;
    if (!analysis_decode(proposal->analysis, site->file_address, &branch))
        return;
    struct operands operands = instruction_operands(&branch);
    if (operands.is_memory)
        return;

    SCOPED_ARRAY struct addresses slots = {0};
    find_loaded_slots(caller, operands.base, &slots);
    ARRAY_EACH(slot, &slots) {
        const struct import *import = module_import_at_slot(proposal->module, *slot);
        if (!import || (slot > slots.items && slot[-1] == *slot))
            continue;
        struct registration *callee = library_calls_to_import(caller->calls, import)->registration;
        if (!callee)
            continue;
        struct step steps[] = {
            {.kind = STEP_REGISTER, .operand = operands.base},
            {.kind = STEP_FILE_ADDRESS, .operand = (int64_t)*slot},
            {.kind = STEP_LOAD, .size = 8},
            {.kind = STEP_EQUAL},
        };
        struct recipe condition = {pool_copy(&proposal->planner->pool, steps, sizeof steps),
                                   COUNT_OF(steps)};
        add_return_site(caller, site, add_library_entry(caller, site, callee, condition),
                        (struct return_site){0});
    }
}

static void add_calls_of(struct library_calls *calls, const struct function *function,
                         bool wants_libraries)
{
    struct proposal *proposal = calls->proposal;
    struct caller caller = {proposal, calls, function, function_is_go(proposal->module, function)};
    struct function_sites sites = analysis_sites(proposal->analysis, function);
    ARRAY_EACH(site, &sites) {
        if (!is_call(site) && !is_tail_jump(site))
            continue;
        struct callee callee = callee_of(&caller, site);
        if (callee.is_unknown && !site->target && wants_libraries)
            add_calls_through_register(&caller, site);
        add_call(&caller, site, callee);
    }
}

void proposal_add_calls(struct proposal *proposal)
{
    SCOPED(library_calls_deinit) struct library_calls calls = {.proposal = proposal};
    bool wants_libraries = library_calls_are_wanted(&calls);
    bool sweeps = wants_libraries || proposal->arming == ARMING_FULL ||
                  proposal->escaping_count > FEW_ESCAPING || proposal_is_dense(proposal);
    if (!sweeps && !proposal->probed_count)
        return;

    proposal_read_code(proposal);
    if (sweeps)
        calls.glue = glue_of_module(proposal->module, proposal->choice->source);
    ARRAY_EACH(function, &proposal->functions) {
        const struct function_state *state = proposal_state(proposal, function);
        /* A fragment's frame is in place at its start, which would pass for glue. */
        if (state->is_probed || state->is_adopted ||
            (sweeps &&
             (function->is_fragment || glue_of_function(&calls.glue, function) == GLUE_NONE)))
            add_calls_of(&calls, function, wants_libraries);
    }
}
