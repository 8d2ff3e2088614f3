#include "tracer/recording/crash.h"

#include "tracer/inspection/frame_print.h"

enum {
    MOST_FRAMES = 48
};

void crash_describe(struct text *text, struct task *task, const siginfo_t *signal)
{
    const struct thread *thread = &task->thread;
    text_add(text, "calltap: ");
    const char *name = space_name(task->space);
    text_add_printable(text, name, strlen(name));
    text_add_format(text, " (thread %d) dies of SIG%s, %s", thread->tid,
                    sigabbrev_np(signal->si_signo), strsignal(signal->si_signo));
    if (signal_is_fault(signal) && signal->si_code != SI_KERNEL &&
        (signal->si_signo == SIGSEGV || signal->si_signo == SIGBUS))
        text_add_format(text, ", at address 0x%lx", (uintptr_t)signal->si_addr);
    text_add_char(text, '\n');
    task_print_backtrace(text, task, MOST_FRAMES);
}
