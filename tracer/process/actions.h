/*
 * What a process wants done with the signals that our own probes raise.
 *
 * When an int3 or a fault finds its signal blocked or ignored, the kernel unblocks it and resets
 * its action before it tells us. So we keep a copy of the three actions, and put things back.
 */
#pragma once

#include "tracer/process/inject.h"

/* As the rt_sigaction system call has it. */
struct kernel_action {
    uint64_t handler, flags, restorer, mask;
};

struct actions {
    struct watched_action {
        struct kernel_action wanted;
        /* The kernel has reset it, and a seccomp filter or other threads keep us from putting it
         * back. */
        bool is_lost;
        /* By a thread that blocks every signal. */
        bool was_ever_reset;
    } of[3];
    /* They are a forked child's, and have not been compared with the kernel's yet. */
    bool are_unsettled;
};

/* Learns them from a stopped thread. Only a handler takes an injection, so none does after exec. */
MUST_CHECK bool actions_read(struct actions *actions, struct injector *injector,
                             struct thread *thread, struct error *error);

/* A fork may copy an action that another thread's probe has just reset; this puts it back. */
void actions_settle_inherited(struct actions *actions, struct injector *injector,
                              struct thread *thread);

/* The new program is to inherit what the old one ignored. */
void actions_follow_exec(struct actions *actions, struct injector *injector, struct thread *thread);

/* For a child of CLONE_CLEAR_SIGHAND. */
void actions_drop_handlers(struct actions *actions);

/*
 * The thread is about to call rt_sigaction: runs it through that call, and learns the action. If it
 * has siblings, one of their probes may just have reset the old action, which is then corrected;
 * and an ignored SIGTRAP is left at its default, as lost.
 */
void actions_follow_call(struct actions *actions, struct thread *thread, bool has_siblings);

/* Undoes what the kernel did on raising `signal` for one of our probes. */
void actions_repair(struct actions *actions, struct injector *injector, struct thread *thread,
                    int signal, bool has_siblings);

/* Whether the process ignores `signal`. If it ignores SIGTRAP, a single step would reset that. */
bool actions_ignore(struct actions *actions, int signal);

/* Whether `signal` has a handler that another thread's probe could reset just as it is delivered.
 */
bool actions_are_fragile(struct actions *actions, int signal);

/* The program is about to get `signal`. */
void actions_note_delivery(struct actions *actions, int signal);

/* Whether the action that `signal` would meet is not the program's own. */
bool actions_are_lost(struct actions *actions, int signal);

/* Puts back every lost action, whatever the seccomp filter: without it the signal kills anyway. */
void actions_restore_lost(struct actions *actions, struct injector *injector,
                          struct thread *thread);
