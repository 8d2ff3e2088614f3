/*
 * Marks: events that tell the recorder why the stack pointer is about to jump.
 *
 * Exceptions and longjmp skip frames, and a coroutine only leaves them for later. The marks lie in
 * the run-time libraries, so they work whichever of the user's functions are probed.
 */
#include "tracer/planning/proposal.h"

#include "symbols/symbols.h"
#include "tracer/planning/ownership.h"

#define RECIPE(steps)                                                                              \
    {                                                                                              \
        steps, COUNT_OF(steps)                                                                     \
    }
#define LOAD_AT(offset)                                                                            \
    {.kind = STEP_CONSTANT, .operand = (offset)}, {.kind = STEP_ADD},                              \
    {                                                                                              \
        .kind = STEP_LOAD_STACK, .size = 8                                                         \
    }

enum {
    JMP_BUF_RSP = 48,
    UCONTEXT_RSP = 160,
    GLIBC_POINTER_GUARD = 0x30,
    GLIBC_POINTER_ROTATION = 17,
    GO_STACK_HIGH = 8,
};

static const struct step callers_rsp[] = {
    {.kind = STEP_REGISTER, .operand = REGISTER_RSP},
    {.kind = STEP_CONSTANT, .operand = 8},
    {.kind = STEP_ADD},
    {.kind = STEP_EMIT, .size = 8},
};

static const struct step musl_saved_rsp[] = {
    {.kind = STEP_REGISTER, .operand = REGISTER_RDI},
    LOAD_AT(JMP_BUF_RSP),
    {.kind = STEP_EMIT, .size = 8},
};

/* glibc scrambles the pointers in a jmp_buf: it xors them with a secret, then rotates them. */
static const struct step glibc_saved_rsp[] = {
    {.kind = STEP_REGISTER, .operand = REGISTER_RDI},
    LOAD_AT(JMP_BUF_RSP),
    {.kind = STEP_PICK, .operand = 0},
    {.kind = STEP_CONSTANT, .operand = GLIBC_POINTER_ROTATION},
    {.kind = STEP_SHIFT_RIGHT},
    {.kind = STEP_SWAP},
    {.kind = STEP_CONSTANT, .operand = 64 - GLIBC_POINTER_ROTATION},
    {.kind = STEP_SHIFT_LEFT},
    {.kind = STEP_OR},
    {.kind = STEP_REGISTER, .operand = REGISTER_FS_BASE},
    LOAD_AT(GLIBC_POINTER_GUARD),
    {.kind = STEP_XOR},
    {.kind = STEP_EMIT, .size = 8},
};

static const struct step first_contexts_rsp[] = {
    {.kind = STEP_REGISTER, .operand = REGISTER_RDI},
    LOAD_AT(UCONTEXT_RSP),
    {.kind = STEP_EMIT, .size = 8},
};

static const struct step second_contexts_rsp[] = {
    {.kind = STEP_REGISTER, .operand = REGISTER_RSI},
    LOAD_AT(UCONTEXT_RSP),
    {.kind = STEP_EMIT, .size = 8},
};

static const struct step goroutines_stack_top[] = {
    {.kind = STEP_REGISTER, .operand = REGISTER_R14},
    LOAD_AT(GO_STACK_HIGH),
    {.kind = STEP_EMIT, .size = 8},
};

/* Which modules are searched for a mark's function. */
enum home {
    HOME_ANY,
    /* Where own code has its landing pads marked, this adds nothing. */
    HOME_ANY_UNDER_PATTERNS,
    HOME_GLIBC,
    HOME_MUSL,
    HOME_GO,
    HOME_COUNT,
};

static const struct mark {
    enum home home;
    enum role role;
    const char *function;
    struct recipe payload;
} marks[] = {
    {HOME_ANY, ROLE_UNWIND, "_Unwind_RaiseException", {0}},
    {HOME_ANY, ROLE_UNWIND, "_Unwind_ForcedUnwind", {0}},
    {HOME_ANY, ROLE_UNWIND, "_Unwind_Resume", {0}},
    {HOME_ANY, ROLE_SWITCH, "jump_fcontext", {0}},
    {HOME_ANY, ROLE_SWITCH, "ontop_fcontext", {0}},
    {HOME_ANY_UNDER_PATTERNS, ROLE_LANDING, "__cxa_begin_catch", RECIPE(callers_rsp)},
    {HOME_GLIBC, ROLE_LANDING, "siglongjmp", RECIPE(glibc_saved_rsp)},
    {HOME_GLIBC, ROLE_LANDING, "__longjmp_chk", RECIPE(glibc_saved_rsp)},
    {HOME_GLIBC, ROLE_SWITCH, "setcontext", RECIPE(first_contexts_rsp)},
    {HOME_GLIBC, ROLE_SWITCH, "swapcontext", RECIPE(second_contexts_rsp)},
    {HOME_MUSL, ROLE_LANDING, "longjmp", RECIPE(musl_saved_rsp)},
    {HOME_MUSL, ROLE_UNWIND, "pthread_exit", {0}},
    {HOME_GO, ROLE_UNWIND, "runtime.gopanic", {0}},
    {HOME_GO, ROLE_UNWIND, "runtime.Goexit", {0}},
    {HOME_GO, ROLE_LANDING, "runtime.deferreturn", RECIPE(callers_rsp)},
    {HOME_GO, ROLE_LANDING, "runtime.goexit1", RECIPE(goroutines_stack_top)},
};

static void add_run_time_marks(struct proposal *proposal)
{
    bool has_c_library = module_has_c_library(proposal->module);
    /* Only glibc's start-up has the second of these, and only its shared library the first. */
    bool is_glibc = has_c_library && (proposal_find_landmark(proposal, "gnu_get_libc_version") ||
                                      proposal_find_landmark(proposal, "__libc_setup_tls"));
    bool is_home[HOME_COUNT] = {
        [HOME_ANY] = true,
        [HOME_ANY_UNDER_PATTERNS] = !proposal->planner->selects_all,
        [HOME_GLIBC] = is_glibc,
        [HOME_MUSL] = has_c_library && !is_glibc,
        [HOME_GO] = module_facts(proposal->module)->is_go && proposal->probed_count,
    };
    for (const struct mark *mark = marks; mark < marks + COUNT_OF(marks); mark++) {
        uint64_t entry = is_home[mark->home] ? proposal_find_landmark(proposal, mark->function) : 0;
        if (entry)
            proposal_add(proposal, entry, RANK_MARK, NO_TARGET,
                         registry_mark_probe(proposal->planner, mark->role, mark->payload,
                                             mark->home == HOME_GO));
    }
}

static void add_landing_pads(struct proposal *proposal)
{
    SCOPED_ARRAY struct addresses pads = {0};
    if (proposal_is_dense(proposal)) {
        module_landing_pads(proposal->module, module_facts(proposal->module)->extent, &pads);
    } else {
        for (size_t i = 0; i < proposal->selection->function_count; i++)
            ARRAY_EACH(span, &proposal->selection->targets.items[i].function->spans)
                module_landing_pads(proposal->module, *span, &pads);
    }

    struct probe probe =
        registry_mark_probe(proposal->planner, ROLE_LANDING, (struct recipe){0}, false);
    ARRAY_EACH(pad, &pads)
        if (analysis_is_instruction(proposal->analysis, *pad))
            proposal_add(proposal, *pad, RANK_LANDING, NO_TARGET, probe);
}

void proposal_add_marks(struct proposal *proposal)
{
    add_run_time_marks(proposal);
    if (proposal->probed_count)
        add_landing_pads(proposal);
}
