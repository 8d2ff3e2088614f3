#include "tracer/process/actions.h"

#include "tracer/process/procfs.h"

#include <sys/syscall.h>

static const int WATCHED_SIGNALS[] = {SIGTRAP, SIGBUS, SIGSEGV};
enum {
    HANDLER_DEFAULT = 0,
    HANDLER_IGNORE = 1
};

static struct watched_action *actions_find(struct actions *actions, int signal)
{
    for (size_t index = 0; index < COUNT_OF(WATCHED_SIGNALS); index++) {
        if (WATCHED_SIGNALS[index] == signal)
            return &actions->of[index];
    }
    return NULL;
}

static bool action_fetch(struct kernel_action *action, struct injector *injector,
                         struct thread *thread, int signal, struct error *error)
{
    struct injection injection;
    if (!injection_begin(&injection, injector, thread, error))
        return error_set(error, "it has a handler for SIG%s that calltap cannot keep safe: %s",
                         sigabbrev_np(signal), error->message);
    uint64_t address = injection_place(&injection, action, sizeof *action);
    if (INJECT(&injection, SYS_rt_sigaction, signal, 0, address, sizeof action->mask) == 0)
        thread_read(thread, address, action, sizeof *action);
    injection_end(&injection);
    return true;
}

bool actions_read(struct actions *actions, struct injector *injector, struct thread *thread,
                  struct error *error)
{
    *actions = (struct actions){0};
    struct thread_status status;
    procfs_status(thread->tid, &status);
    for (size_t index = 0; index < COUNT_OF(WATCHED_SIGNALS); index++) {
        int signal = WATCHED_SIGNALS[index];
        struct kernel_action *wanted = &actions->of[index].wanted;
        if (status.ignored & signal_bit(signal))
            wanted->handler = HANDLER_IGNORE;
        if ((status.caught & signal_bit(signal)) &&
            !action_fetch(wanted, injector, thread, signal, error))
            return false;
    }
    return true;
}

void actions_drop_handlers(struct actions *actions)
{
    for (size_t index = 0; index < COUNT_OF(WATCHED_SIGNALS); index++) {
        if (actions->of[index].wanted.handler != HANDLER_IGNORE)
            actions->of[index] = (struct watched_action){0};
    }
}

static void action_correct_report(const struct watched_action *action, const struct thread *thread,
                                  uint64_t address)
{
    uint64_t handler;
    if (thread_read(thread, address, &handler, sizeof handler) == sizeof handler &&
        handler == HANDLER_DEFAULT)
        thread_write(thread, address, &action->wanted.handler, sizeof handler);
}

/* Setting SIG_IGN discards every thread's queued trap, and so its stop after an int3. */
static bool action_would_discard_traps(const struct kernel_action *action, int signal,
                                       bool has_siblings)
{
    return action->handler == HANDLER_IGNORE && signal == SIGTRAP && has_siblings;
}

/* Has the thread's call set SIG_DFL in place of `wanted`. False if its stack has no room. */
static bool action_substitute_default(struct kernel_action wanted, struct thread *thread)
{
    uint64_t address = registers_scratch_address(&thread->registers);
    wanted.handler = HANDLER_DEFAULT;
    if (!thread_write(thread, address, &wanted, sizeof wanted))
        return false;
    thread->registers.rsi = address;
    return true;
}

/* No other thread is served meanwhile, so none finds our copy and the kernel's at odds. */
void actions_follow_call(struct actions *actions, struct thread *thread, bool has_siblings)
{
    int signal = (int)thread->registers.rdi;
    struct watched_action *action = actions_find(actions, signal);
    uint64_t new_address = thread->registers.rsi, old_address = thread->registers.rdx, mask;
    struct kernel_action wanted;
    if (!action ||
        (new_address &&
         thread_read(thread, new_address, &wanted, sizeof wanted) != sizeof wanted) ||
        !ptrace_get_signal_mask(thread->tid, &mask))
        return;

    bool is_withheld = new_address && action_would_discard_traps(&wanted, signal, has_siblings) &&
                       action_substitute_default(wanted, thread);
    ptrace_set_signal_mask(thread->tid, ~signal_bit(SIGTRAP));
    if (thread_finish_system_call(thread) && thread->registers.rax == 0) {
        if (old_address && (has_siblings || action->is_lost))
            action_correct_report(action, thread, old_address);
        if (new_address) {
            action->wanted = wanted;
            action->is_lost = is_withheld;
        }
    }
    thread->registers.rsi = new_address;
    ptrace_set_signal_mask(thread->tid, mask);
}

static void action_install(const struct kernel_action *action, struct injection *injection,
                           int signal)
{
    uint64_t address = injection_place(injection, action, sizeof *action);
    INJECT(injection, SYS_rt_sigaction, signal, address, 0, sizeof action->mask);
}

static void action_put_back(struct watched_action *action, struct injector *injector,
                            struct thread *thread, int signal)
{
    struct injection injection;
    struct error refusal;
    action->is_lost = !injection_begin(&injection, injector, thread, &refusal);
    if (!action->is_lost) {
        action_install(&action->wanted, &injection, signal);
        injection_end(&injection);
    }
}

void actions_settle_inherited(struct actions *actions, struct injector *injector,
                              struct thread *thread)
{
    struct thread_status status;
    if (!actions->are_unsettled || !procfs_status(thread->tid, &status))
        return;
    actions->are_unsettled = false;
    for (size_t index = 0; index < COUNT_OF(WATCHED_SIGNALS); index++) {
        int signal = WATCHED_SIGNALS[index];
        if (actions->of[index].wanted.handler != HANDLER_DEFAULT &&
            !((status.caught | status.ignored) & signal_bit(signal)))
            action_put_back(&actions->of[index], injector, thread, signal);
    }
}

void actions_follow_exec(struct actions *actions, struct injector *injector, struct thread *thread)
{
    actions_drop_handlers(actions);
    for (size_t index = 0; index < COUNT_OF(WATCHED_SIGNALS); index++) {
        if (actions->of[index].is_lost)
            action_put_back(&actions->of[index], injector, thread, WATCHED_SIGNALS[index]);
    }
}

static bool handler_is_missing(const struct thread *thread, int signal)
{
    struct thread_status status;
    return procfs_status(thread->tid, &status) && !(status.caught & signal_bit(signal));
}

/*
 * A missing handler proves that some thread had the signal blocked, and it was this one unless
 * another may have. Where there is no such proof, SIGILL stands in for it: programs that block one
 * of these signals block them all.
 */
void actions_repair(struct actions *actions, struct injector *injector, struct thread *thread,
                    int signal, bool has_siblings)
{
    struct watched_action *action = actions_find(actions, signal);
    uint64_t mask;
    if (!action || !ptrace_get_signal_mask(thread->tid, &mask))
        return;

    bool was_blocked = mask & signal_bit(SIGILL);
    if (action_would_discard_traps(&action->wanted, signal, has_siblings)) {
        action->is_lost = true;
    } else if (action->wanted.handler == HANDLER_IGNORE) {
        action_put_back(action, injector, thread, signal);
    } else if (action->wanted.handler != HANDLER_DEFAULT && !action->is_lost) {
        if (handler_is_missing(thread, signal)) {
            bool was_another = action->was_ever_reset || waiter_has_signal(thread->waiter, signal);
            action->was_ever_reset = was_blocked || was_another;
            was_blocked = was_blocked || !was_another;
            action_put_back(action, injector, thread, signal);
        } else if (!action->was_ever_reset) {
            was_blocked = false;
        }
    }
    if (was_blocked)
        ptrace_set_signal_mask(thread->tid, mask | signal_bit(signal));
}

bool actions_ignore(struct actions *actions, int signal)
{
    const struct watched_action *action = actions_find(actions, signal);
    return action && action->wanted.handler == HANDLER_IGNORE;
}

bool actions_are_fragile(struct actions *actions, int signal)
{
    const struct watched_action *action = actions_find(actions, signal);
    return action && action->wanted.handler > HANDLER_IGNORE;
}

void actions_note_delivery(struct actions *actions, int signal)
{
    struct watched_action *action = actions_find(actions, signal);
    if (action && action->wanted.handler != HANDLER_IGNORE && (action->wanted.flags & SA_RESETHAND))
        action->wanted.handler = HANDLER_DEFAULT;
}

bool actions_are_lost(struct actions *actions, int signal)
{
    const struct watched_action *action = actions_find(actions, signal);
    return action && action->is_lost;
}

void actions_restore_lost(struct actions *actions, struct injector *injector, struct thread *thread)
{
    for (size_t index = 0; index < COUNT_OF(WATCHED_SIGNALS); index++) {
        struct watched_action *action = &actions->of[index];
        struct injection injection;
        if (action->is_lost && injection_begin_at_any_risk(&injection, injector, thread)) {
            action_install(&action->wanted, &injection, WATCHED_SIGNALS[index]);
            injection_end(&injection);
            action->is_lost = false;
        }
    }
}
