/* What is done with each signal that comes for the program: gdb's `handle`. */
#pragma once

#include "tracer/debugger/threads.h"

struct signal_rules {
    /* Sets of signals: see `signal_bit`. */
    uint64_t stops, prints, passes;
};

struct signal_rules signal_rules_default(void);

struct signal_name {
    char text[16];
};

/* `SIGSEGV`, or `SIG34`. */
struct signal_name signal_name(int signal);

/* The last of the thread's held signals has just come: stops for it, or lets it be. */
void signals_judge(struct debugger *debugger, struct numbered_thread *thread);

/* `Program received signal SIGSEGV, Segmentation fault.` */
void signals_announce(const struct debugger *debugger, const struct numbered_thread *thread,
                      int signal);

/* Before the program goes on: takes back the signals that stopped it and are not to be passed. */
void signals_withhold(struct debugger *debugger);

/* The thread is about to run, with whatever signal it has. */
void signals_note_resume(struct numbered_thread *thread);
