/*
 * Signals: telling ours from the program's, and delivering those as if there were no stubs.
 *
 * A handler never sees a pc in a stub. An asynchronous signal waits until the thread has left. A
 * fault in a moved instruction cannot wait, so its handler is shown the original pc, and the thread
 * stops at every system call until rt_sigreturn brings that pc back: a detour.
 *
 * One thread's probe can reset the handler that another's signal is about to meet (actions.h).
 * So such a signal is delivered with the other threads held.
 */
#include "tracer/session/internal.h"

#include "tracer/events/raw_event.h"
#include "tracer/probes/drive.h"

#include <sys/syscall.h>

enum {
    /* No stop takes the kernel longer; more than this is the program's own time. */
    MOST_ROUND_TRIP_NS = 30000,
    /* A handler that left by longjmp never returns. */
    MOST_SYSTEM_CALLS_OUTSIDE = 64,
    MOST_HANDLER_STACK_BYTES = 1 << 20,
    CALLS_WATCHED_AFTER_TRAP = 4,
    PICOSECONDS_PER_NS = 1000,
};

/*
 * A thread also stands still while the kernel reports its trap, and while it wakes. The quickest
 * way that any thread has gone from a resume to a trap is the measure of that.
 */
static void task_discount_round_trip(struct session *session, struct task *task)
{
    struct tracing *tracing = &session->tracing;
    uint64_t elapsed = task->stopped_at - task->resumed_at;
    uint64_t elapsed_ns = event_clock_ns(&tracing->clock, tracing->clock.origin + elapsed);
    if (elapsed_ns <= MOST_ROUND_TRIP_NS &&
        (!session->least_round_trip || elapsed < session->least_round_trip)) {
        session->least_round_trip = elapsed;
        tracing->catalog->run.trap_cost_ps = 2 * elapsed_ns * PICOSECONDS_PER_NS;
    }
    if (task->recorded && !task->ring)
        recorded_thread_stood_still(task->recorded, LESSER(session->least_round_trip, elapsed));
}

/*
 * A tracee is sent even the signals that it ignores. If one wakes a thread, and a sibling that we
 * resume takes it first, the first thread's call is broken off with no stop to tell us. Traps make
 * that likely, and are so slow that watching the calls which follow them adds little.
 */
static void task_guard_next_calls(struct task *task)
{
    if (task->space->is_traps_only && task_has_siblings(task))
        task->calls_to_watch = CALLS_WATCHED_AFTER_TRAP;
}

/* Others may have been meant for the thread that took them, or do something when they are sent. */
static bool signal_is_for_whole_process(const siginfo_t *signal)
{
    uint64_t usual = signal_bit(SIGHUP) | signal_bit(SIGINT) | signal_bit(SIGQUIT) |
                     signal_bit(SIGUSR1) | signal_bit(SIGUSR2) | signal_bit(SIGALRM) |
                     signal_bit(SIGTERM) | signal_bit(SIGCHLD) | signal_bit(SIGWINCH);
    return signal->si_code >= SI_USER && (usual & signal_bit(signal->si_signo));
}

/* Whether it is in a call, will still take signals after that, and has none of ours to merge. */
static bool task_is_open_to_signals(const struct task *task)
{
    uint64_t call = task->thread.registers.orig_rax;
    bool is_waiting = task->restart.state != RESTART_NONE || task_is_in_system_call(task);
    return (is_waiting || task->is_in_watched_call) && !task->thread.resent.count &&
           call != SYS_rt_sigprocmask && call != SYS_rt_sigreturn && call != SYS_exit;
}

/*
 * The kernel wakes the first thread for a signal to the process, but any thread that we resume
 * looks at the queue, and beats one that stops at the end of its call. The first would then go back
 * to a wait that the handler was to end. Returns whether the signal has been sent on to it.
 */
static bool task_give_back_signal(struct session *session, const struct task *task,
                                  const siginfo_t *signal)
{
    struct task *first = map_get(&session->tasks, task->process->pid);
    struct thread_status status;
    return first && first != task && task->space->hold < HOLD_TO_LEAVE &&
           signal_is_for_whole_process(signal) && !task_is_in_system_call(task) &&
           task_is_open_to_signals(first) && procfs_status(first->thread.tid, &status) &&
           status.has_memory && (status.caught & ~status.blocked & signal_bit(signal->si_signo)) &&
           thread_resend(&first->thread, signal);
}

void session_serve_signal(struct session *session, struct task *task, bool has_moved)
{
    struct thread *thread = &task->thread;
    siginfo_t signal;
    if (!thread_signal(thread, &signal))
        return;
    if (signal.si_signo == SIGTRAP && signal.si_code == SI_KERNEL)
        task_discount_round_trip(session, task);

    enum claim claim = task_claim_signal(task, &signal, has_moved);
    if (claim == CLAIM_NONE) {
        if (task_give_back_signal(session, task, &signal))
            return;
        ARRAY_PUSH(&thread->held, signal);
        OBSERVE(session, signalled, task, &signal);
        return;
    }
    task_guard_next_calls(task);
    task_repair_action(task, signal.si_signo);
    if (claim == CLAIM_MERGED)
        thread_resend(thread, &signal);
}

static bool signal_dumps_core(int signal)
{
    static const int signals[] = {SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,
                                  SIGFPE,  SIGSEGV, SIGSYS,  SIGXCPU, SIGXFSZ};
    for (size_t index = 0; index < COUNT_OF(signals); index++) {
        if (signals[index] == signal)
            return true;
    }
    return false;
}

/* Stepping with a signal stops the thread at its handler's first instruction. */
static void task_begin_detour(struct task *task)
{
    struct thread *thread = &task->thread;
    struct detour detour = {
        .rip = thread->registers.rip, .rsp = thread->registers.rsp, .position = task->position};
    siginfo_t signal = thread->held.items[--thread->held.count];
    task->position = POSITION_ACTUAL;
    if (!thread_run(thread, PACE_ONE_INSTRUCTION, &signal) || !thread_signal(thread, &signal))
        return;
    if (signal.si_signo != SIGTRAP) {
        /* The kernel found no room for the handler's frame. */
        task->position = detour.position;
        ARRAY_PUSH(&thread->held, signal);
        return;
    }
    thread->stop = STOP_INTERRUPT;
    detour.frame_address = thread->registers.rsp;
    *task_detour(task, detour.frame_address) = detour;
}

static void task_leave_stubs_for_signal(struct task *task)
{
    const siginfo_t *signal = thread_next_signal(&task->thread);
    if (signal_is_fault(signal) && signal->si_signo != SIGTRAP)
        task_surface(task);
    else
        task_step_out(task);

    /* These two name the instruction, and stepping may have raised one. */
    siginfo_t *next = thread_next_signal(&task->thread);
    if (next && signal_is_fault(next) && (next->si_signo == SIGILL || next->si_signo == SIGFPE))
        memcpy(&next->si_addr, &task->thread.registers.rip, sizeof next->si_addr);
}

static bool task_catches(const struct task *task, int signal)
{
    struct thread_status status;
    return procfs_status(task->thread.tid, &status) && (status.caught & signal_bit(signal));
}

/*
 * The first process of a pid namespace dies of no such signal but a fault, and of none at all while
 * it is traced. So it is let go, to fault again.
 */
static void task_crash(struct session *session, struct task *task, const siginfo_t *signal,
                       bool is_init)
{
    if (is_init && !signal_is_fault(signal))
        return;
    OBSERVE(session, crashed, task, signal);
    if (is_init)
        session_hold(session, task->space, HOLD_TO_LEAVE);
    else
        /* The core file shows the original pc too. */
        task->position = POSITION_ACTUAL;
}

/* Returns whether the signal is settled; if not, another has taken its place. */
static bool task_deliver(struct session *session, struct task *task)
{
    struct thread *thread = &task->thread;
    struct actions *actions = &task->process->actions;
    siginfo_t signal = *thread_next_signal(thread);
    uint64_t bit = signal_bit(signal.si_signo);
    bool has_surfaced = task->position != POSITION_ACTUAL;
    struct thread_status status = {.ignored = bit};
    if (has_surfaced || signal_dumps_core(signal.si_signo))
        procfs_status(thread->tid, &status);

    task->awaits_stillness = !task->awaits_stillness && task_has_siblings(task) &&
                             actions_are_fragile(actions, signal.si_signo);
    if (task->awaits_stillness) {
        task_surface(task);
        session_hold(session, task->space, HOLD_TO_DELIVER);
        return true;
    }

    if (task->recorded)
        recorded_thread_signal(task->recorded, signal.si_signo, task->stopped_at);
    actions_note_delivery(actions, signal.si_signo);
    if (actions_ignore(actions, signal.si_signo) && !signal_is_fault(&signal)) {
        thread->held.count--;
        return !thread_next_signal(thread);
    }
    if (has_surfaced && (status.caught & bit)) {
        task_begin_detour(task);
        return !thread_next_signal(thread);
    }
    if (signal_dumps_core(signal.si_signo) && !((status.caught | status.ignored) & bit))
        task_crash(session, task, &signal, status.is_init);
    return true;
}

static void task_deliver_all(struct session *session, struct task *task)
{
    while (task->thread.state == THREAD_STOPPED && thread_next_signal(&task->thread) &&
           !task_deliver(session, task))
        continue;
}

/*
 * Such a signal shows the program no pc, and must not wait for steps: a SIGCONT that came meanwhile
 * would no longer cancel it.
 */
static bool signal_only_stops(const struct task *task, int signal)
{
    return signal == SIGSTOP || ((signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) &&
                                 !task_catches(task, signal));
}

void session_prepare_delivery(struct session *session, struct task *task)
{
    struct thread *thread = &task->thread;
    struct actions *actions = &task->process->actions;
    const siginfo_t *signal = thread_next_signal(thread);
    if (signal && actions_are_lost(actions, signal->si_signo) &&
        !actions_ignore(actions, signal->si_signo))
        actions_restore_lost(actions, &task->space->injector, thread);
    signal = thread_next_signal(thread);
    if (!signal) {
        task->awaits_stillness = false;
        return;
    }

    if (!task->is_changing_action && !task_is_in_original_code(task) &&
        !signal_only_stops(task, signal->si_signo))
        task_leave_stubs_for_signal(task);
    session_serve_stops(session, task);
    /* The signal comes first, so the hook before rt_sigaction must be reached once more. */
    if (task->is_changing_action && thread_next_signal(thread)) {
        task->is_changing_action = false;
        task_surface(task);
        task->position = POSITION_BEFORE_PROBES;
    }
    task_deliver_all(session, task);
}

void session_deliver_in_stillness(struct session *session, struct task *task)
{
    const siginfo_t *signal = thread_next_signal(&task->thread);
    if (!task->awaits_stillness || !signal || !task_catches(task, signal->si_signo))
        return;
    task->space->has_delivered = true;
    task_deliver_all(session, task);
    task_surface(task);
}

static void task_record_return(struct task *task)
{
    struct tracing *tracing = task->space->tracing;
    tracing->records.count = 0;
    raw_event_append(&tracing->records,
                     &(struct raw_event){.ticks = task->stopped_at,
                                         .stack_pointer = task->thread.registers.rsp,
                                         .event = tracing->handler_return_event});
    if (task->recorded)
        recorded_thread_add(task->recorded,
                            (struct bytes){tracing->records.items, tracing->records.count}, true);
}

static void task_end_detour(struct task *task, const struct detour *detour)
{
    const struct user_regs_struct *registers = &task->thread.registers;
    /* The handler may have chosen another pc, which may have been moved too. */
    bool retries = registers->rip == detour->rip && registers->rsp == detour->rsp;
    task->position = retries ? detour->position : POSITION_BEFORE_PROBES;
}

void session_serve_system_call(struct task *task)
{
    struct thread *thread = &task->thread;
    if (!(task->detours.count || task->calls_to_watch) || !thread_is_entering_call(thread))
        return;
    task->calls_to_watch -= task->calls_to_watch > 0;

    uint64_t rsp = thread->registers.rsp;
    for (size_t index = task->detours.count; index-- > 0;) {
        struct detour *detour = &task->detours.items[index];
        /* The handler's `ret` has taken the frame's first word. */
        uint64_t top = detour->frame_address + sizeof rsp;
        if (thread->registers.orig_rax == SYS_rt_sigreturn && rsp == top) {
            if (detour->has_escaped)
                task_record_return(task);
            if (thread_finish_system_call(thread))
                task_end_detour(task, detour);
            ARRAY_REMOVE(&task->detours, index);
            return;
        }
        if (top - rsp > MOST_HANDLER_STACK_BYTES &&
            ++detour->system_calls_outside > MOST_SYSTEM_CALLS_OUTSIDE)
            ARRAY_REMOVE(&task->detours, index);
    }
}
