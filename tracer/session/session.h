/*
 * A session: the traced processes, and the event loop that serves them.
 *
 * Each turn decodes the stops that the kernel reports, serves them, resumes the threads and drains
 * their rings into a sink. It runs on the one thread that holds ptrace, with SIGCHLD blocked.
 */
#pragma once

#include "tracer/probes/task.h"
#include "tracer/process/launch.h"
#include "tracer/session/affinity.h"
#include "tracer/values/captures.h"

/* Whoever steers a session beyond recording it. Embed it as a first member; any hook may be NULL.
 */
struct observer {
    /* A task has reached a PROBE_STOP with a reason from STOP_FIRST_FREE up, and has surfaced. */
    void (*reached)(struct observer *observer, struct task *task, uint32_t reason);
    /*
     * A signal has come for the program. It is the last of `task->thread.held`: take it off to keep
     * it from the program.
     */
    void (*signalled)(struct observer *observer, struct task *task, const siginfo_t *signal);
    /* That signal will now kill it and dump its core. The task has surfaced. */
    void (*crashed)(struct observer *observer, struct task *task, const siginfo_t *signal);
    /* The space may have new modules, none of whose code has run: the moment to add extras. */
    void (*loaded)(struct observer *observer, struct space *space);
    /* The task is stopped, and is about to run, or to be let go. */
    void (*resuming)(struct observer *observer, struct task *task);
    void (*releasing)(struct observer *observer, struct task *task);
    /* The task has ended, or has been let go, and is about to be freed. */
    void (*ended)(struct observer *observer, struct task *task);
};

/* All of it must outlive the session. */
struct session_options {
    const struct probe_options *probing;
    const struct value_options *values;
    bool releases_forks;
    /* A transfer that leaving would cut short is seen through; see `session_finish_escorts`. */
    bool may_escort;
    /* See affinity.h. A program would inherit our cores, so launch none after the first turn. */
    bool may_change_cores;
    enum on_full on_full;
    struct catalog *catalog;
    struct observer *observer;
};

enum session_state {
    SESSION_TRACING,
    /* Every thread is being stopped, and stays so. */
    SESSION_PAUSED,
    SESSION_LEAVING,
};

struct session {
    struct tracing tracing;
    struct captures *captures;
    struct observer *observer;
    bool releases_forks, may_escort, may_change_cores;
    enum session_state state;
    /* Why it is leaving, if that is a failure. */
    bool has_failed;
    struct error failure;

    struct waiter waiter;
    /* By tid, by pid and by tid. */
    struct map tasks, processes, escorts;
    ARRAY(struct space *) spaces;
    /* The first stops of new threads whose creators have not reported them yet. */
    ARRAY(struct stop) early_births;
    bool has_holds;
    /* No restarted call times out before this. */
    uint64_t next_deadline_ns;

    /* The program that we started, until it has ended; and how it, or the first -p, ended. */
    pid_t launched;
    /* It has yet to run any code of its own. */
    bool is_starting;
    bool has_wait_status;
    int wait_status;

    /* How the next `session_idle` waits. */
    int signal_fd;
    uint64_t sleep_ns, drained_at_ns, drained_all_at_ns;
    bool expects_stop;
    struct affinity affinity;
    /* In ticks: the least time that has been seen between resuming a thread and its next trap. */
    uint64_t least_round_trip;
};

/* Checks the patterns, prototypes and expressions. NULL after filling `error`. */
struct session *session_create(const struct session_options *options, struct error *error);
/* It traces nothing any more. */
void session_destroy(struct session *session);

/* Says where events go. Call it once, before the first process. */
void session_record_to(struct session *session, struct sink *sink, bool orders_by_time);

/* Returns with the program stopped before its first instruction; the next turn lets it run. */
MUST_CHECK bool session_launch(struct session *session, char *const *command,
                               const struct inheritance *inheritance, struct error *error);

/*
 * Returns with the processes patched, and running unless the session is paused; or early, once
 * `cancel_fd` is readable. After a failure, leave.
 */
MUST_CHECK bool session_attach(struct session *session, const struct pids *pids,
                               bool takes_children, int cancel_fd, struct error *error);

/* Serves what is ready, and does not wait. */
void session_turn(struct session *session);

/* Waits a little, or until `wake_fd` is readable or closed, and says whether it is. */
bool session_idle(struct session *session, int wake_fd);

/* A turn, after waiting a little for one. */
void session_turn_patiently(struct session *session);

/* These three take effect over the next turns. */
void session_pause(struct session *session);
void session_resume(struct session *session);
void session_leave(struct session *session);

/* Kills every traced process, and waits for that. `session_resume` makes the session usable again.
 */
void session_kill(struct session *session);

/* Leaves, and keeps the first such error in `failure`. */
void session_fail(struct session *session, const struct error *error);

/* Whether a pause is complete: each task is asleep, or stopped and surfaced. */
bool session_is_still(const struct session *session);

/* Whether any process is still traced. */
bool session_is_tracing(const struct session *session);

/*
 * After leaving, a thread that is halfway through a transfer is still traced, though its process
 * does not count as such. The first of these tells the user. The second returns once each such call
 * has ended, or SIGTERM has cut them short; it uses no descriptor.
 */
void session_announce_escorts(const struct session *session);
void session_finish_escorts(struct session *session);

/* Adds the command line of a process to one of the catalog's lists. */
void session_add_command(struct session *session, pid_t pid, struct strings *words);

/* After a pause, and a change of patterns or extras: puts the probes in place without resuming. */
void session_update(struct session *session);

/* After a pause: runs the probes of the instruction that the task stands at, so that resuming will
 * not. */
void session_arrive(struct session *session, struct task *task);

/* After a pause: runs one instruction of the program, which must not be a system call that blocks.
 */
void session_step(struct session *session, struct task *task);

/* Says which patterns matched nothing, and why there are no calls if that is so. */
void session_warn_at_end(struct session *session, bool has_calls);
