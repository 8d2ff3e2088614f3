#include "tracer/probes/drive.h"

#include "tracer/events/probe_run.h"
#include "tracer/probes/machine.h"
#include "tracer/process/procfs.h"

/* A `rep` instruction takes a step for each repeat. */
enum {
    MOST_STEPS = 32,
    MOST_DOORS_A_STOP = 8
};

enum reach {
    /* Up to the first instruction that has not begun. */
    REACH_NEXT_INSTRUCTION,
    /* As far as emulation goes. */
    REACH_OUT,
};

static struct image *task_patched_image(const struct task *task, uint64_t address)
{
    struct image *image = space_image_at(task->space, address);
    return image && image->layout.plan ? image : NULL;
}

static struct place task_locate(const struct task *task, uint64_t address)
{
    const struct image *image = task_patched_image(task, address);
    return image ? layout_locate(&image->layout, address)
                 : (struct place){.kind = PLACE_ORIGINAL, .original = address};
}

static bool place_is_original(struct place place)
{
    return place.kind == PLACE_ORIGINAL || place.kind == PLACE_TRAP;
}

static bool place_is_bare_int3(struct place place)
{
    return place.kind == PLACE_PROBE && place.resume == place.start + 1;
}

bool task_is_in_original_code(const struct task *task)
{
    return place_is_original(task_locate(task, task->thread.registers.rip));
}

/*
 * True if the return address is now in the watch table. The code that a signal handler returns to
 * takes no probe, since unwinders know it by its bytes.
 */
static bool task_watch_return(struct task *task)
{
    static const uint8_t sigreturn[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
    const struct thread *thread = &task->thread;
    uint64_t address;
    uint8_t code[sizeof sigreturn] = {0};
    if (thread_read(thread, thread->registers.rsp, &address, sizeof address) != sizeof address)
        return false;
    thread_read(thread, address, code, sizeof code);
    if (memcmp(code, sigreturn, sizeof code) == 0) {
        task_detour(task, thread->registers.rsp)->has_escaped = true;
        return false;
    }
    space_watch_return(task->space, address);
    return true;
}

static void task_run_probe(struct task *task, const struct image *image, const struct probe *probe,
                           bool is_trap)
{
    struct space *space = task->space;
    struct task_machine machine = task_machine(task, image->loaded.bias);
    bool has_own_ring = task_has_own_ring(task);
    machine.machine.remembered = has_own_ring ? ring_remembered(task->ring) : task->remembered;
    struct probe_thread thread = {&machine.machine,
                                  has_own_ring ? ring_marker(task->ring) : &task->marker,
                                  &space->channel.watched, task->stopped_at};
    struct buffer *records = &space->tracing->records;
    records->count = 0;

    enum probe_outcome outcome = probe_run(probe, &thread, records);
    if (outcome == PROBE_OUTCOME_UNWATCHED && task_watch_return(task))
        outcome = probe_run(probe, &thread, records);
    if (outcome == PROBE_OUTCOME_STOP)
        ARRAY_PUSH(&task->stops, probe->event);
    if (records->count && task->recorded)
        recorded_thread_add(task->recorded, (struct bytes){records->items, records->count},
                            is_trap);
}

/* We may have been reading rings for a millisecond since the thread began to wait. */
static void task_backdate_stop(struct task *task)
{
    uint64_t since = task_has_own_ring(task) ? ring_full_since(task->ring) : 0;
    if (since > task->resumed_at && since < task->stopped_at)
        task->stopped_at = since;
}

/* False if the task is not in a probe's generated code. */
static bool task_finish_probe(struct task *task, enum probe_cause *cause)
{
    struct user_regs_struct *registers = &task->thread.registers;
    const struct image *image = task_patched_image(task, registers->rip);
    if (!image)
        return false;
    struct task_machine machine = task_machine(task, image->loaded.bias);
    struct unwound_probe unwound;
    if (!layout_unwind(&image->layout, &machine.machine, registers, &unwound))
        return false;
    if (unwound.cause == PROBE_CAUSE_FULL_RING)
        task_backdate_stop(task);
    if (!unwound.is_committed)
        task_run_probe(task, image, unwound.probe, false);
    registers->rip = unwound.resume_address;
    *cause = unwound.cause;
    return true;
}

static bool processor_read(void *thread, uint64_t address, void *out, size_t size)
{
    return thread_read(thread, address, out, size) == size;
}

static bool processor_write(void *thread, uint64_t address, const void *bytes, size_t size)
{
    return thread_write(thread, address, bytes, size);
}

static bool is_at_fresh_copy(const struct layout *layout, struct place place, uint64_t address)
{
    return place.kind == PLACE_INSTRUCTION &&
           layout_find(layout, place.original, AFTER_PROBES) == address;
}

static void task_run_probes_here(struct task *task, const struct image *image)
{
    unsigned long long *rip = &task->thread.registers.rip;
    for (struct place place; (place = layout_locate(&image->layout, *rip)).kind == PLACE_PROBE;
         *rip = place.resume)
        task_run_probe(task, image, place.probe, place_is_bare_int3(place));
}

static void task_take_original_address(struct task *task, struct place place)
{
    task->position =
        place.kind == PLACE_INSTRUCTION ? POSITION_AFTER_PROBES : POSITION_BEFORE_PROBES;
    task->thread.registers.rip = place.original;
    task->thread.registers.rsp += place.stack_adjustment;
}

/* Where stubs had no room, some copies are only in the plan, and have addresses that none can. */
static bool is_absent_copy(uint64_t address)
{
    return (int64_t)address < 0;
}

/* The task is not in the middle of a probe's code. At an int3 door, it goes through. */
static void task_advance_in(struct task *task, const struct image *image, enum reach reach)
{
    struct user_regs_struct *registers = &task->thread.registers;
    struct processor processor = {registers, processor_read, processor_write, &task->thread};
    for (;;) {
        struct place place = layout_locate(&image->layout, registers->rip);
        if ((reach == REACH_NEXT_INSTRUCTION || task->stops.count) &&
            is_at_fresh_copy(&image->layout, place, registers->rip)) {
            if (is_absent_copy(registers->rip))
                task_take_original_address(task, place);
            return;
        }
        if (layout_advance(&image->layout, &processor) != ADVANCE_AT_PROBE)
            return;
        task_run_probes_here(task, image);
    }
}

static void task_advance(struct task *task, enum reach reach)
{
    const struct image *image = task_patched_image(task, task->thread.registers.rip);
    if (image)
        task_advance_in(task, image, reach);
}

/*
 * Hot path of the trap engine. A short function's exit often comes straight after its entry, and
 * going through that door too saves a stop.
 */
static void task_pass_trap(struct task *task)
{
    unsigned doors = 0;
    do {
        task_advance(task, REACH_OUT);
    } while (++doors < MOST_DOORS_A_STOP && !task->stops.count && !space_is_stale(task->space) &&
             task_locate(task, task->thread.registers.rip).kind == PLACE_TRAP);
}

static bool task_follows_bare_int3(const struct task *task)
{
    struct place place = task_locate(task, task->thread.registers.rip - 1);
    uint8_t byte = 0;
    if (place.kind == PLACE_VACATED && place.resume)
        thread_read(&task->thread, task->thread.registers.rip - 1, &byte, 1);
    return place.kind == PLACE_TRAP || place_is_bare_int3(place) || byte == OPCODE_INT3;
}

/*
 * Only a signal in the thread's own queue merges with a trap, and kill() uses the process's. One
 * that finds the thread just where we left it has met no int3, unless it was blocked until now.
 */
static bool may_hide_trap(const struct task *task, const siginfo_t *signal, bool has_moved)
{
    uint64_t mask = 0;
    if (signal->si_signo != SIGTRAP || signal->si_code >= SI_USER)
        return false;
    return has_moved ||
           (ptrace_get_signal_mask(task->thread.tid, &mask) && (mask & signal_bit(SIGILL)));
}

/* If it has hidden none, repairing and sending it again changes nothing. */
static bool may_hide_fault(const siginfo_t *signal)
{
    return (signal->si_signo == SIGSEGV || signal->si_signo == SIGBUS) && signal->si_code < SI_USER;
}

/*
 * A program that we launched may yet give itself a seccomp filter that forbids futex, unless it has
 * threads. One that was running has its filters already, and most needs to outlive us.
 */
static bool task_may_sleep(const struct task *task)
{
    const struct tracing *tracing = task->space->tracing;
    return (tracing->is_attached || task_has_siblings(task)) &&
           sandbox_is_safe_for(&tracing->sandbox, task->thread.tid);
}

static void task_serve_cause(struct task *task, enum probe_cause cause, bool is_fault)
{
    if (!task_has_own_ring(task))
        return;
    if (cause == PROBE_CAUSE_FULL_RING) {
        recorded_thread_drain(task->recorded);
        ring_relieve(task->ring);
        if (ring_is_large(task->ring) && task_may_sleep(task))
            ring_let_sleep(task->ring);
    } else if (cause == PROBE_CAUSE_CLOCK && is_fault) {
        recorded_thread_drain(task->recorded);
        ring_bypass(task->ring);
    }
}

enum claim task_claim_signal(struct task *task, const siginfo_t *signal, bool has_moved)
{
    bool is_int3 = signal->si_signo == SIGTRAP && signal->si_code == SI_KERNEL;
    bool may_be_merged = may_hide_trap(task, signal, has_moved);
    if ((is_int3 || may_be_merged) && task_follows_bare_int3(task)) {
        task->thread.registers.rip--;
        task_pass_trap(task);
        return is_int3 ? CLAIM_OURS : CLAIM_MERGED;
    }

    /* A watchpoint is reported after its instruction, and so perhaps at the start of a probe. */
    bool is_fault = signal_is_fault(signal) && signal->si_signo != SIGTRAP;
    enum probe_cause cause;
    if (!task_finish_probe(task, &cause))
        return CLAIM_NONE;
    task_serve_cause(task, cause, is_fault);
    bool has_asked = cause == PROBE_CAUSE_FULL_RING || cause == PROBE_CAUSE_ASKED;
    if (task->stops.count)
        task_advance(task, REACH_NEXT_INSTRUCTION);
    if (is_fault || (is_int3 && has_asked))
        return CLAIM_OURS;
    return (may_be_merged && has_asked) || may_hide_fault(signal) ? CLAIM_MERGED : CLAIM_NONE;
}

/* True if that has taken it to the original code. */
static bool task_advance_from_anywhere(struct task *task, enum reach reach)
{
    enum probe_cause cause;
    if (task_is_in_original_code(task))
        return true;
    task_finish_probe(task, &cause);
    task_advance(task, reach);
    return task_is_in_original_code(task);
}

void task_surface(struct task *task)
{
    if (task->position != POSITION_ACTUAL || task->thread.state != THREAD_STOPPED)
        return;
    task_advance_from_anywhere(task, REACH_NEXT_INSTRUCTION);
    if (task->position != POSITION_ACTUAL)
        return;
    task->position = POSITION_BEFORE_PROBES;
    if (!task_is_in_original_code(task))
        task_take_original_address(task, task_locate(task, task->thread.registers.rip));
}

void task_submerge(struct task *task)
{
    enum position position = task->position;
    task->position = POSITION_ACTUAL;
    unsigned long long *rip = &task->thread.registers.rip;
    const struct image *image = task_patched_image(task, *rip);
    if (!image || position == POSITION_ACTUAL)
        return;
    if (position == POSITION_AFTER_PROBES)
        *rip = layout_find(&image->layout, *rip, AFTER_PROBES);
    else if (!plan_respects(image->layout.plan, *rip - image->loaded.bias))
        *rip = layout_find(&image->layout, *rip, BEFORE_PROBES);
    if (is_absent_copy(*rip))
        task_advance_in(task, image, REACH_OUT);
}

void task_step_out(struct task *task)
{
    /* A step raises SIGTRAP, and so would reset an action that ignores it. */
    unsigned steps = actions_ignore(&task->process->actions, SIGTRAP) ? 0 : MOST_STEPS;
    while (!task_advance_from_anywhere(task, REACH_OUT)) {
        if (task->stops.count || steps-- == 0 || !thread_step(&task->thread)) {
            task_surface(task);
            return;
        }
    }
}

void task_arrive(struct task *task)
{
    if (task->position != POSITION_BEFORE_PROBES || task_is_in_system_call(task))
        return;
    task->position = POSITION_AFTER_PROBES;
    unsigned long long *rip = &task->thread.registers.rip, original = *rip;
    const struct image *image = task_patched_image(task, original);
    if (!image)
        return;
    *rip = layout_find(&image->layout, original, BEFORE_PROBES);
    task_run_probes_here(task, image);
    *rip = original;
}

void task_step_instruction(struct task *task)
{
    task_submerge(task);
    thread_step(&task->thread);
    task_surface(task);
    if (actions_ignore(&task->process->actions, SIGTRAP))
        task_repair_action(task, SIGTRAP);
}
