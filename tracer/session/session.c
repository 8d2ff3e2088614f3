#include "tracer/session/internal.h"

#include "base/monotonic.h"
#include "tracer/events/probe_cost.h"
#include "tracer/probes/update.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum {
    /* Rings are drained between batches of stops, so that neither starves the other. */
    MOST_STOPS_A_TURN = 64,
    DRAIN_ALL_PERIOD_NS = 4 * NS_PER_MILLISECOND,
    DRAIN_PERIOD_NS_A_THREAD = 250,
    /* Reading right behind a thread would take each cache line from it twice, and a core too. */
    BUSY_DRAIN_BYTES = 512 << 10,
    /* A wake can cost a virtual machine 30 us, but a long drain holds up others on our core. */
    SHORTEST_SLEEP_NS = 500000,
    LONGEST_SLEEP_NS = 16 * NS_PER_MILLISECOND,
    /* Several times the period of a review, and the slice of an ordinary task. */
    STARVED_NS = 20 * NS_PER_MILLISECOND,
    /* A recorder that has fallen behind needs every core, that of a waiting thread above all. */
    BEHIND_REST_NS = 100 * NS_PER_MILLISECOND,
    PICOSECONDS_PER_NS = 1000,
};

static bool session_init(struct session *session, const struct session_options *options,
                         struct error *error)
{
    struct tracing *tracing = &session->tracing;
    session->captures = captures_create(options->values, error);
    if (!session->captures)
        return false;
    tracing->planner = planner_create(options->probing, options->catalog, session->captures, error);
    if (!tracing->planner)
        return false;
    tracing->lifeline = lifeline_create(error);
    if (!tracing->lifeline)
        return false;

    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    session->signal_fd = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
    return session->signal_fd >= 0 || error_from_errno(error, "cannot wait for signals");
}

struct session *session_create(const struct session_options *options, struct error *error)
{
    struct session *session = NEW(struct session);
    *session = (struct session){
        .tracing = {.catalog = options->catalog,
                    .sandbox = sandbox_examine(),
                    .engine = options->probing->engine,
                    .on_full = options->on_full},
        .observer = options->observer,
        .releases_forks = options->releases_forks,
        .may_escort = options->may_escort,
        .may_change_cores = options->may_change_cores,
        .signal_fd = -1,
        .affinity.patience_ns = STARVED_NS,
    };
    if (session_init(session, options, error))
        return session;
    session_destroy(session);
    return NULL;
}

void session_destroy(struct session *session)
{
    struct tracing *tracing = &session->tracing;
    if (tracing->recorder)
        recorder_destroy(tracing->recorder);
    if (tracing->lifeline)
        lifeline_destroy(tracing->lifeline);
    if (tracing->planner)
        planner_destroy(tracing->planner);
    if (session->captures)
        captures_destroy(session->captures);
    ARRAY_FREE(&tracing->records);
    affinity_deinit(&session->affinity);
    waiter_deinit(&session->waiter);
    map_deinit(&session->tasks);
    map_deinit(&session->processes);
    map_deinit(&session->escorts);
    ARRAY_FREE(&session->spaces);
    ARRAY_FREE(&session->early_births);
    scoped_close(&session->signal_fd);
    free(session);
}

static const char *task_name_code(void *owner, uint64_t address)
{
    const struct task *task = owner;
    return task->space ? space_name_code(task->space, address) : NULL;
}

void session_record_to(struct session *session, struct sink *sink, bool orders_by_time)
{
    struct tracing *tracing = &session->tracing;
    struct run_facts *run = &tracing->catalog->run;
    event_clock_init(&tracing->clock, event_clock_best_source());
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    run->start_unix_ns = (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec -
                         event_clock_ns(&tracing->clock, session_ticks(session));
    if (tracing->engine == ENGINE_AUTO)
        run->jump_cost_ps = (uint64_t)(probe_cost_measure(&tracing->clock) * PICOSECONDS_PER_NS);
    tracing->handler_return_event = catalog_add_event(
        tracing->catalog, (struct event_role){.role = ROLE_RETURN_SITE, .function = NO_FUNCTION});
    tracing->recorder =
        recorder_create(&(struct recorder_options){.catalog = tracing->catalog,
                                                   .clock = &tracing->clock,
                                                   .sink = sink,
                                                   .name_code = task_name_code,
                                                   .orders_by_time = orders_by_time});
}

static void session_serve_task(struct session *session, struct task *task, struct stop stop)
{
    struct thread *thread = &task->thread;
    struct user_regs_struct resumed_with = thread->registers;
    task->stopped_at = session_ticks(session);
    task->is_in_watched_call = false;
    if (!thread_stopped(thread, stop))
        return;
    if ((stop.kind == STOP_INTERRUPT || stop.kind == STOP_GROUP) &&
        thread_has_queued_fault(thread) && !thread_run(thread, PACE_FREE, NULL))
        return;

    task->is_bystander = thread->stop != STOP_SIGNAL;
    bool has_moved = memcmp(&resumed_with, &thread->registers, sizeof resumed_with) != 0;
    restart_note_stop(&task->restart, thread);
    task->was_waiting = task_is_in_system_call(task) && session->state != SESSION_PAUSED;
    if (task->space->is_hidden)
        space_open_hidden(task->space, thread);
    actions_settle_inherited(&task->process->actions, &task->space->injector, thread);
    if (thread->stop == STOP_SIGNAL)
        session_serve_signal(session, task, has_moved);
    else if (thread->stop == STOP_SYSTEM_CALL)
        session_serve_system_call(task);
    else if (thread->stop == STOP_CLONE || thread->stop == STOP_VFORK)
        session_serve_clone(session, task);
    session_continue(session, task);
}

static void session_serve(struct session *session, struct stop stop)
{
    struct task *task = map_get(&session->tasks, stop.tid);
    struct escort *escort = map_get(&session->escorts, stop.tid);
    if (escort)
        session_serve_escort(session, escort, stop);
    if (stop.kind == STOP_EXEC)
        session_serve_exec(session, stop);
    else if (stop.kind == STOP_ABANDONED)
        session_serve_abandoned(session, stop);
    else if (stop_is_final(stop.kind))
        session_serve_exit(session, stop);
    else if (task)
        session_serve_task(session, task, stop);
    else if (!escort)
        ARRAY_PUSH(&session->early_births, stop);
}

static void session_make_way(struct session *session, uint64_t now_ns)
{
    cpu_set_t busy;
    CPU_ZERO(&busy);
    MAP_EACH(entry, &session->tasks) {
        struct ring *ring = ((struct task *)entry->value)->ring;
        if (!ring)
            continue;
        struct ring_activity activity = ring_take_activity(ring);
        if (activity.core >= 0)
            CPU_SET(activity.core, &busy);
        if (activity.was_full)
            affinity_rest(&session->affinity, now_ns + BEHIND_REST_NS);
    }
    affinity_review(&session->affinity, &busy, now_ns);
}

/* A drain looks at every thread's ring, which in a crowd takes longer than serving a stop. */
static size_t session_drain(struct session *session, bool has_served)
{
    uint64_t now = monotonic_ns();
    if (has_served &&
        now - session->drained_at_ns < session->tasks.count * DRAIN_PERIOD_NS_A_THREAD)
        return 0;
    session->drained_at_ns = now;
    bool takes_all = now - session->drained_all_at_ns >= DRAIN_ALL_PERIOD_NS;
    if (takes_all)
        session->drained_all_at_ns = now;
    if (takes_all && session->may_change_cores)
        session_make_way(session, now);
    return recorder_drain(session->tracing.recorder,
                          takes_all ? DRAIN_ALL_RINGS : DRAIN_RIPE_RINGS);
}

void session_turn(struct session *session)
{
    unsigned served = 0;
    for (struct stop stop; served < MOST_STOPS_A_TURN && waiter_poll(&session->waiter, &stop);
         served++) {
        /* A stop leaves a core idle, and serving it may mean planning on two. */
        affinity_widen(&session->affinity);
        session_serve(session, stop);
        if (!waiter_has_queue(&session->waiter))
            served = MOST_STOPS_A_TURN;
    }
    session->expects_stop = served || session->has_holds;
    session_serve_holds(session);
    session_serve_deadlines(session);

    size_t drained = session_drain(session, served);
    if (drained >= BUSY_DRAIN_BYTES)
        session->sleep_ns = 0;
    else if (drained || served)
        session->sleep_ns = SHORTEST_SLEEP_NS;
    else
        session->sleep_ns =
            LESSER(2 * GREATER(session->sleep_ns, SHORTEST_SLEEP_NS), LONGEST_SLEEP_NS);
}

bool session_idle(struct session *session, int wake_fd)
{
    struct waiter *waiter = &session->waiter;
    if (session->sleep_ns && session->expects_stop && !waiter_has_queue(waiter))
        waiter_spin(waiter);
    struct pollfd waits[] = {{wake_fd, POLLIN, 0},
                             {waiter_has_queue(waiter) ? -1 : session->signal_fd, POLLIN, 0}};
    uint64_t patience_ns = waiter_patience_ns(waiter);
    struct timespec limit =
        session_time_to_deadline(session, LESSER(session->sleep_ns, patience_ns));
    if (ppoll(waits, COUNT_OF(waits), &limit, NULL) <= 0)
        return false;
    if (waits[1].revents)
        waiter_take_signal(waiter);
    return waits[0].revents;
}

void session_turn_patiently(struct session *session)
{
    session_idle(session, -1);
    session_turn(session);
}

bool session_is_tracing(const struct session *session)
{
    return session->processes.count || (session->early_births.count && !session->waiter.is_alone);
}

void session_add_command(struct session *session, pid_t pid, struct strings *words)
{
    SCOPED_ARRAY struct buffer command = {0};
    procfs_read(pid, "cmdline", &command);
    /* A server that has set its title pads it with NULs. */
    while (command.count && !command.items[command.count - 1])
        command.count--;
    for (size_t offset = 0; offset < command.count;) {
        const char *word = (const char *)command.items + offset;
        catalog_add_string(session->tracing.catalog, words, word);
        offset += strlen(word) + 1;
    }
}

void session_fail(struct session *session, const struct error *error)
{
    if (!session->has_failed)
        session->failure = *error;
    session->has_failed = true;
    /* Whoever mistyped an option does not want the program to run without it. */
    if (session->is_starting && session->launched)
        kill(session->launched, SIGKILL);
    session_leave(session);
}

void session_warn_at_end(struct session *session, bool has_calls)
{
    struct tracing *tracing = &session->tracing;
    struct sentences warnings = {0};
    planner_warn_unmatched(tracing->planner, &warnings);
    captures_warn_of_unused(session->captures);
    if (!has_calls)
        planner_warn_empty(tracing->planner, &warnings);
    tracing_warn_all(tracing, &warnings);
}
