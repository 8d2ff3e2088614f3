/* The deadlines of the calls that we have had made again (restart.h). */
#include "tracer/session/internal.h"

#include "base/monotonic.h"

void session_note_deadline(struct session *session, const struct restart *restart)
{
    session->next_deadline_ns = LESSER(session->next_deadline_ns, restart_deadline_ns(restart));
}

static void session_check_deadline(struct session *session, const struct restart *restart,
                                   struct thread *thread, uint64_t now)
{
    if (now >= restart_deadline_ns(restart))
        thread_interrupt(thread);
    else
        session_note_deadline(session, restart);
}

void session_serve_deadlines(struct session *session)
{
    uint64_t now = monotonic_ns();
    if (now < session->next_deadline_ns)
        return;
    session->next_deadline_ns = UINT64_MAX;
    MAP_EACH(entry, &session->tasks) {
        struct task *task = entry->value;
        session_check_deadline(session, &task->restart, &task->thread, now);
    }
    MAP_EACH(entry, &session->escorts) {
        struct escort *escort = entry->value;
        session_check_deadline(session, &escort->restart, &escort->thread, now);
    }
}

struct timespec session_time_to_deadline(const struct session *session, uint64_t most_ns)
{
    uint64_t now = monotonic_ns();
    return ns_timespec(LESSER(GREATER(session->next_deadline_ns, now) - now, most_ns));
}
