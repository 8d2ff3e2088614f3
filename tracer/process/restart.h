/*
 * System calls that one of our stops breaks off.
 *
 * The kernel makes most of them again, for the time that is left. A few fail with EINTR even when
 * no handler runs (signal(7)). We have those made again too, which begins their timeout anew; so
 * we watch the thread until the call ends, and end it ourselves once it has waited long enough.
 */
#pragma once

#include "tracer/process/thread.h"

/* Call it at each stop that the event loop serves. */
void thread_restart_system_call(struct thread *thread);

/* Whether it is in a call that we have had made again, and whose end we must therefore see. */
static inline bool thread_is_waiting_again(const struct thread *thread)
{
    return thread->waits_again_since_ns;
}
