#include "tracer/debugger/watchpoints.h"

#include "tracer/debugger/debugger.h"

enum {
    ADDRESS_REGISTERS = 4,
    CONTROL_REGISTER = 7,
    WIDEST_WATCH = 8,
};

struct span_list ARRAY_OF(struct span);

struct sighting {
    /* The value, or why there is none. */
    struct buffer bytes;
    char *text;
    /* Aligned pieces of 1, 2, 4 or 8 bytes. */
    struct span_list pieces;
};

struct watchpoint {
    struct pool pool;
    /* Its context is that of the condition too. `is_compiled` is false between programs. */
    struct post post;
    struct variable value;
    struct loaded_module loaded;
    bool is_compiled, is_location;

    /* If it needs one: its frame as it was, whose thread may be running when another one writes. */
    struct frame frame;
    unsigned thread_number;
    uint64_t return_address;

    struct sighting now;
    char *former_text;
};

/* A machine that notes which memory is read. */
struct witness {
    struct frame_machine machine;
    size_t (*read_memory)(const struct machine *machine, uint64_t address, void *out, size_t size);
    struct span_list *pieces;
};

static void pieces_add(struct span_list *pieces, struct span span)
{
    while (span.start < span.end && pieces->count <= ADDRESS_REGISTERS) {
        uint64_t size = WIDEST_WATCH;
        while (span.start % size || size > span.end - span.start)
            size /= 2;
        bool is_covered = false;
        ARRAY_EACH(piece, pieces)
            is_covered =
                is_covered || (piece->start <= span.start && span.start + size <= piece->end);
        if (!is_covered)
            ARRAY_PUSH(pieces, (struct span){span.start, span.start + size});
        span.start += size;
    }
}

static size_t witness_read(const struct machine *machine, uint64_t address, void *out, size_t size)
{
    const struct witness *witness = (const struct witness *)machine;
    size_t count = witness->read_memory(machine, address, out, size);
    pieces_add(witness->pieces, (struct span){address, address + count});
    return count;
}

static void sighting_deinit(struct sighting *sighting)
{
    ARRAY_FREE(&sighting->bytes);
    ARRAY_FREE(&sighting->pieces);
    free(sighting->text);
}

static struct frame_machine watchpoint_machine(const struct watchpoint *watchpoint,
                                               struct backtrace *backtrace)
{
    struct frame_machine machine = backtrace->task ? frame_machine(backtrace, &watchpoint->frame)
                                                   : frame_machine_of_files(backtrace->modules);
    frame_machine_use_module(&machine, &watchpoint->loaded);
    return machine;
}

/* `task` is any that is stopped, or NULL before the program has started. */
static struct sighting watchpoint_look(const struct watchpoint *watchpoint,
                                       struct debugger *debugger, const struct task *task)
{
    struct sighting sighting = {0};
    struct backtrace backtrace = {task, .modules = &debugger->inferior.modules};
    struct frame_machine machine = watchpoint_machine(watchpoint, &backtrace);
    struct witness witness = {machine, machine.machine.read_memory, &sighting.pieces};
    witness.machine.machine.read_memory = witness_read;

    SCOPED(pool_deinit) struct pool pool = {0};
    struct text text = {0};
    struct variable frozen;
    struct error ignored;
    if (variable_freeze(&watchpoint->value, &witness.machine.machine, &pool, &frozen, &ignored)) {
        ARRAY_EACH(piece, &frozen.location) {
            if (piece->kind == PIECE_CONSTANT)
                ARRAY_APPEND(&sighting.bytes, piece->bytes, piece->size);
        }
        value_print(&text, debugger, &frozen, &machine.machine, 0);
    } else {
        text_add(&text, "<unreadable>");
    }
    sighting.text = text_string(&text);
    return sighting;
}

/* Returns whether the value has changed. */
static bool watchpoint_update(struct watchpoint *watchpoint, struct debugger *debugger,
                              const struct task *task)
{
    struct sighting former = watchpoint->now;
    const struct buffer *bytes = &watchpoint->now.bytes;
    watchpoint->now = watchpoint_look(watchpoint, debugger, task);
    bool has_changed =
        bytes->count != former.bytes.count ||
        (bytes->count && memcmp(bytes->items, former.bytes.items, bytes->count) != 0);
    if (has_changed) {
        free(watchpoint->former_text);
        watchpoint->former_text = string_copy(former.text ?: "");
    }
    sighting_deinit(&former);
    return has_changed;
}

static bool value_needs_frame(const struct variable *value)
{
    ARRAY_EACH(piece, &value->location) {
        ARRAY_EACH(step, &piece->recipe) {
            if (step->kind == STEP_REGISTER ||
                (step->kind == STEP_CONTEXT && step->operand != CONTEXT_TLS_BASE))
                return true;
        }
    }
    return false;
}

static void watchpoint_take_frame(struct watchpoint *watchpoint, struct debugger *debugger,
                                  const struct frame *frame)
{
    struct frame caller;
    watchpoint->frame.state = frame->state;
    watchpoint->thread_number = debugger->threads.current->number;
    if (backtrace_return(threads_backtrace(debugger), frame, &caller))
        watchpoint->return_address = caller.state.address;
}

static bool watchpoint_compile(struct watchpoint *watchpoint, struct debugger *debugger,
                               const char *text, struct error *error)
{
    struct evaluation evaluation = {0};
    bool is_valid = evaluation_compile(&evaluation, debugger, text, error);
    pool_deinit(&watchpoint->pool);
    watchpoint->pool = evaluation.pool;
    if (!is_valid)
        return false;
    const struct machine *machine = &evaluation.machine.machine;
    struct variable value = evaluation.expression.value;
    const struct piece *first = value.location.count ? value.location.items : NULL;
    uint64_t address;
    if (!first || first->kind == PIECE_REGISTER || first->kind == PIECE_MISSING ||
        watchpoint->is_location || !recipe_suits_stub(first->recipe) ||
        evaluation.context.is_volatile) {
        if (!variable_address(&value, machine, &address, error))
            return error_set(error, "Cannot watch %s: %s.", text, error->message);
        if (watchpoint->is_location || !value_needs_frame(&value))
            value = value_at_address(value.type, address, &watchpoint->pool);
    }
    if (value_needs_frame(&value) && inferior_is_live(debugger)) {
        if (motion_goroutine(debugger).g)
            return error_set(error,
                             "Cannot watch %s through a goroutine's stack, which Go may move. "
                             "For what is on the heap, use \"watch -l\".",
                             text);
        watchpoint_take_frame(watchpoint, debugger, &evaluation.machine.frame);
    }
    /* Its type may be that of a `$name`, which can be set again. */
    watchpoint->value = value;
    watchpoint->value.type = type_keep(value.type, &watchpoint->pool);
    watchpoint->loaded = (struct loaded_module){
        .bias = machine->bias, .module = (struct module *)evaluation.machine.module};
    watchpoint->post = (struct post){.context = evaluation.context, .test_state = TEST_VOLATILE};
    watchpoint->is_compiled = true;
    return true;
}

static const struct task *any_task(const struct debugger *debugger)
{
    const struct space *space = debugger->inferior.space;
    return space && space->tasks.count ? space->tasks.items[0] : NULL;
}

static bool is_watching(const struct breakpoint *breakpoint)
{
    return breakpoint->is_enabled && breakpoint->watchpoint && breakpoint->watchpoint->is_compiled;
}

static void watchpoints_gather(const struct breakpoints *breakpoints, struct span_list *pieces)
{
    ARRAY_EACH(breakpoint, &breakpoints->all) {
        if (!is_watching(*breakpoint))
            continue;
        ARRAY_EACH(piece, &(*breakpoint)->watchpoint->now.pieces)
            pieces_add(pieces, *piece);
    }
}

bool watchpoint_create(struct debugger *debugger, struct breakpoint *breakpoint, bool is_location,
                       struct error *error)
{
    struct watchpoint *watchpoint = breakpoint->watchpoint = NEW(struct watchpoint);
    watchpoint->is_location = is_location;
    if (!watchpoint_compile(watchpoint, debugger, breakpoint->subject, error))
        return false;
    watchpoint_update(watchpoint, debugger, any_task(debugger));
    SCOPED_ARRAY struct span_list pieces = {0};
    watchpoints_gather(&debugger->breakpoints, &pieces);
    ARRAY_EACH(piece, &watchpoint->now.pieces)
        pieces_add(&pieces, *piece);
    if (!watchpoint->now.pieces.count)
        return error_set(error, "Cannot watch %s: it reads no memory, or more than 32 bytes.",
                         breakpoint->subject);
    return pieces.count <= ADDRESS_REGISTERS ||
           error_set(error,
                     "Cannot watch %s: the processor watches 4 aligned words in all. Watch a "
                     "member, use \"watch -l\", or delete another watchpoint.",
                     breakpoint->subject);
}

void watchpoint_destroy(struct watchpoint *watchpoint)
{
    if (!watchpoint)
        return;
    sighting_deinit(&watchpoint->now);
    free(watchpoint->former_text);
    pool_deinit(&watchpoint->pool);
    free(watchpoint);
}

bool watchpoint_check_condition(struct breakpoint *breakpoint, struct error *error)
{
    SCOPED(pool_deinit) struct pool pool = {0};
    struct watchpoint *watchpoint = breakpoint->watchpoint;
    struct recipe test;
    if (!breakpoint->condition || !watchpoint->is_compiled)
        return true;
    /* One that needs no frame outlives the frame that it was set in. */
    struct context context = watchpoint->post.context;
    context.task = NULL;
    if (!watchpoint->thread_number)
        watchpoint->post.context.variables.count = context.variables.count = 0;
    return context_compile_test(&context, breakpoint->condition, &pool, &test, error);
}

void watchpoint_say_change(const struct watchpoint *watchpoint)
{
    say("\nOld value = %s\nNew value = %s\n", watchpoint->former_text, watchpoint->now.text);
}

uint64_t watchpoint_scope_end(const struct watchpoint *watchpoint, uint64_t *cfa)
{
    *cfa = watchpoint->frame.state.cfa;
    return watchpoint->return_address;
}

/* Returns whether the debug registers must change. */
static bool watchpoints_plan(struct debugger *debugger)
{
    struct breakpoints *breakpoints = &debugger->breakpoints;
    SCOPED_ARRAY struct span_list pieces = {0};
    watchpoints_gather(breakpoints, &pieces);
    size_t count = LESSER(pieces.count, ADDRESS_REGISTERS);
    if (count == breakpoints->watched.count &&
        (!count || !memcmp(pieces.items, breakpoints->watched.items, count * sizeof *pieces.items)))
        return false;
    if (count < pieces.count)
        complain("warning: the watchpoints now need more than the 4 debug registers, so the "
                 "newest will miss changes.");
    breakpoints->watched.count = 0;
    ARRAY_APPEND(&breakpoints->watched, pieces.items, count);
    breakpoints->watch_generation++;
    return true;
}

void watchpoints_refresh(struct debugger *debugger)
{
    const struct space *space = debugger->inferior.space;
    ARRAY_EACH(each, &debugger->breakpoints.all) {
        struct watchpoint *watchpoint = (*each)->watchpoint;
        struct error ignored;
        if (!watchpoint || !any_task(debugger) || space->stage == STAGE_LOADING)
            continue;
        if (watchpoint->is_compiled ||
            watchpoint_compile(watchpoint, debugger, (*each)->subject, &ignored))
            watchpoint_update(watchpoint, debugger, any_task(debugger));
    }
    watchpoints_plan(debugger);
}

void watchpoints_forget_process(struct debugger *debugger)
{
    struct breakpoints *breakpoints = &debugger->breakpoints;
    for (size_t index = breakpoints->all.count; index-- > 0;) {
        struct breakpoint *breakpoint = breakpoints->all.items[index];
        if (!breakpoint->watchpoint)
            continue;
        breakpoint->watchpoint->is_compiled = false;
        if (breakpoint->watchpoint->thread_number || breakpoint->watchpoint->is_location) {
            say("Watchpoint %u deleted because the program that it looked into is gone.\n",
                breakpoint->number);
            breakpoints_delete(debugger, breakpoint);
        }
    }
    watchpoints_plan(debugger);
}

void watchpoints_disarm(const struct task *task)
{
    ptrace_set_debug_register(task->thread.tid, CONTROL_REGISTER, 0);
}

void watchpoints_arm(struct debugger *debugger, struct numbered_thread *thread)
{
    static const uint8_t length_codes[WIDEST_WATCH + 1] = {[2] = 1, [4] = 3, [8] = 2};
    const struct breakpoints *breakpoints = &debugger->breakpoints;
    if (thread->watch_generation == breakpoints->watch_generation)
        return;
    thread->watch_generation = breakpoints->watch_generation;
    pid_t tid = thread->task->thread.tid;
    watchpoints_disarm(thread->task);

    uint64_t control = 0;
    bool is_set = true;
    for (unsigned number = 0; number < breakpoints->watched.count; number++) {
        struct span piece = breakpoints->watched.items[number];
        uint64_t on_write = 1, length = length_codes[piece.end - piece.start];
        control |= 1U << 2 * number | (on_write | length << 2) << (16 + 4 * number);
        is_set = is_set && ptrace_set_debug_register(tid, number, piece.start);
    }
    if (control && !(is_set && ptrace_set_debug_register(tid, CONTROL_REGISTER, control)) &&
        errno != ESRCH)
        complain("Could not insert the hardware watchpoints in thread %u: %s.", thread->number,
                 strerror(errno));
}

bool watchpoints_claim(const struct debugger *debugger, struct task *task, const siginfo_t *signal)
{
    if (signal->si_signo != SIGTRAP || signal->si_code != TRAP_HWBKPT ||
        !debugger->breakpoints.watch_generation)
        return false;
    task->thread.held.count--;
    task_repair_action(task, SIGTRAP);
    return true;
}

static bool has_left_frame(const struct watchpoint *watchpoint,
                           const struct numbered_thread *thread)
{
    return watchpoint->thread_number == thread->number && watchpoint->frame.state.cfa &&
           thread->task->thread.registers.rsp >= watchpoint->frame.state.cfa;
}

void watchpoints_judge_scopes(struct debugger *debugger, struct numbered_thread *thread)
{
    ARRAY_EACH(each, &debugger->breakpoints.all) {
        struct watchpoint *watchpoint = (*each)->watchpoint;
        if (watchpoint && watchpoint->is_compiled && has_left_frame(watchpoint, thread)) {
            watchpoint->is_compiled = false;
            halts_add(debugger, (struct halt){HALT_SCOPE_END, thread, .number = (*each)->number});
        }
    }
}

void watchpoints_judge(struct debugger *debugger, struct numbered_thread *thread)
{
    watchpoints_judge_scopes(debugger, thread);
    ARRAY_EACH(each, &debugger->breakpoints.all) {
        struct watchpoint *watchpoint = (*each)->watchpoint;
        if (!is_watching(*each) || !watchpoint_update(watchpoint, debugger, thread->task))
            continue;
        struct backtrace backtrace = {thread->task, .modules = &debugger->inferior.modules};
        struct frame_machine machine = watchpoint_machine(watchpoint, &backtrace);
        if (breakpoint_admits(*each, &watchpoint->post, thread, &machine.machine))
            halts_add(debugger, (struct halt){HALT_BREAKPOINT, thread, .number = (*each)->number});
    }
    /* A thread's debug registers can be set only while it is stopped. */
    if (watchpoints_plan(debugger))
        session_pause(debugger->session);
}
