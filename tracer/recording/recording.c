#include "tracer/recording/recording.h"

#include "base/monotonic.h"
#include "tracer/recording/crash.h"
#include "tracer/session/session.h"
#include "tracer/trace/output.h"
#include "tracer/trace/writer.h"
#include "tracer/triggers/triggers.h"

#include <poll.h>
#include <unistd.h>

struct recording {
    struct observer observer;
    const struct recording_plan *plan;
    struct holder *holder;
    struct probe_options probing;
    struct catalog catalog;
    struct trace_output output;
    struct trace_writer *writer;
    struct filter *filter;
    struct triggers *triggers;
    struct session *session;

    uint64_t deadline_ns;
    pid_t crashed_pid;
    bool was_interrupted, has_front_end;
};

static void recording_note_crash(struct observer *observer, struct task *task,
                                 const siginfo_t *signal)
{
    struct recording *recording = (struct recording *)observer;
    struct outcome *outcome = recording->holder->outcome;
    SCOPED_TEXT struct text report = {0};
    crash_describe(&report, task, signal);
    if (!outcome->crashed_tid)
        outcome->crashed_tid = task->thread.tid;
    recording->crashed_pid = task->thread.pid;
    size_t length = strlen(outcome->crash_reports);
    if (report.length < sizeof outcome->crash_reports - length)
        memcpy(outcome->crash_reports + length, text_string(&report), report.length + 1);
}

static enum on_full plan_on_full(const struct recording_plan *plan)
{
    enum full_policy policy = plan->processes->on_full;
    bool is_watching_server = plan->processes->pids.count && !plan->path;
    bool drops =
        policy == FULL_POLICY_DROP || (policy == FULL_POLICY_DEFAULT && is_watching_server);
    return drops ? ON_FULL_DROP : ON_FULL_WAIT;
}

/* Whether the event loop has something more pressing to do than to wait for the output. */
static bool recording_must_hurry(void *context)
{
    const struct recording *recording = context;
    return recording->session->state == SESSION_LEAVING ||
           (recording->deadline_ns && monotonic_ns() >= recording->deadline_ns) ||
           poll(&(struct pollfd){recording->holder->request_fd, POLLIN, 0}, 1, 0) > 0;
}

static bool recording_open_writer(struct recording *recording, struct error *error)
{
    const struct recording_plan *plan = recording->plan;
    if (plan->path && !trace_output_open(&recording->output, plan->path, error))
        return false;
    enum trace_mode mode = plan->path ? TRACE_TO_FILE : TRACE_TO_PIPE;
    struct trace_writer_options options = {
        .mode = plan->triggers->last_bytes ? TRACE_TO_MEMORY : mode,
        .fd = plan->path ? recording->output.fd : plan->live_pipe[1],
        .name = plan->path ? plan->path : "the live tree",
        .keep_bytes = plan->triggers->last_bytes,
        .drops_when_full = plan_on_full(plan) == ON_FULL_DROP,
        .must_hurry = recording_must_hurry,
        .context = recording,
    };
    recording->writer = trace_writer_create(&recording->catalog, &options);
    return true;
}

static bool force_probes(struct planner *planner, const struct strings *patterns,
                         struct error *error)
{
    ARRAY_EACH(pattern, patterns) {
        if (!planner_add_pattern(planner, PATTERN_FORCE, *pattern, error))
            return false;
    }
    return true;
}

static bool recording_set_triggers(struct recording *recording, struct error *error)
{
    const struct recording_plan *plan = recording->plan;
    struct planner *planner = recording->session->tracing.planner;
    struct trigger_setup setup = {
        .options = plan->triggers,
        .catalog = &recording->catalog,
        .captures = plan->values->conditions.count ? recording->session->captures : NULL,
        .keeps_callers = plan->filters->targets.count || plan->filters->only.count,
        .filter = filter_create(plan->filters, &recording->catalog, error),
        .writer = trace_writer_sink(recording->writer),
    };
    recording->filter = setup.filter;
    recording->triggers = setup.filter ? triggers_create(&setup, error) : NULL;
    return recording->triggers && force_probes(planner, &plan->triggers->starts, error) &&
           force_probes(planner, &plan->triggers->stops, error) &&
           force_probes(planner, &plan->triggers->dumps, error);
}

static bool recording_init(struct recording *recording, struct error *error)
{
    const struct recording_plan *plan = recording->plan;
    recording->probing = *plan->probing;
    recording->probing.needs_no_values = plan->values->hides_values;
    struct session_options options = {
        .probing = &recording->probing,
        .values = plan->values,
        .releases_forks = plan->processes->releases_forks,
        .may_escort = true,
        .may_change_cores = true,
        .on_full = plan_on_full(plan),
        .catalog = &recording->catalog,
        .observer = &recording->observer,
    };
    recording->session = session_create(&options, error);
    if (!recording->session || !recording_open_writer(recording, error) ||
        !recording_set_triggers(recording, error))
        return false;
    session_record_to(recording->session, triggers_sink(recording->triggers),
                      triggers_need_order(recording->triggers));
    return true;
}

static void recording_deinit(struct recording *recording)
{
    if (recording->session)
        session_destroy(recording->session);
    triggers_destroy(recording->triggers);
    filter_destroy(recording->filter);
    if (recording->writer)
        trace_writer_destroy(recording->writer);
    if (recording->output.path)
        trace_output_close(&recording->output);
    catalog_deinit(&recording->catalog);
}

static bool recording_attach(struct recording *recording, struct error *error)
{
    const struct process_options *processes = recording->plan->processes;
    struct session *session = recording->session;
    SCOPED_ARRAY struct pids pids = {0};
    ARRAY_EACH(pid, &processes->pids)
        ARRAY_PUSH(&pids, (pid_t)*pid);
    if (!session_attach(session, &pids, processes->takes_children, recording->holder->request_fd,
                        error))
        return false;

    size_t count = session->processes.count;
    notice("attached to %zu process%s, %zu thread%s; the longest pause was %.1f ms", count,
           count == 1 ? "" : "es", session->tasks.count, session->tasks.count == 1 ? "" : "s",
           (double)recording->catalog.run.pause_ns / NS_PER_MILLISECOND);
    return true;
}

static void recording_start(struct recording *recording)
{
    const struct recording_plan *plan = recording->plan;
    struct session *session = recording->session;
    struct error error;
    session_add_command(session, getpid(), &recording->catalog.run.invocation);
    if (plan->command[0]
            ? !session_launch(session, plan->command, &recording->holder->inheritance, &error)
            : !recording_attach(recording, &error))
        session_fail(session, &error);
    if (plan->processes->duration_ns)
        recording->deadline_ns = monotonic_ns() + plan->processes->duration_ns;
}

/* A mistake in the options may show only once the modules are loaded; it must cost no old trace. */
static bool recording_commit(struct recording *recording, struct error *error)
{
    const struct session *session = recording->session;
    return !recording->output.temporary_path || session->has_failed || session->is_starting ||
           trace_output_commit(&recording->output, error);
}

static void recording_take_request(struct recording *recording)
{
    enum request request = holder_take_request(recording->holder);
    recording->has_front_end = request != REQUEST_FRONT_END_GONE;
    if (request == REQUEST_INTERRUPT)
        recording->was_interrupted = true;
    else
        session_leave(recording->session);
}

static bool recording_should_end(const struct recording *recording)
{
    bool has_crash_to_dump = recording->plan->triggers->last_bytes && recording->crashed_pid;
    /* It is for a launched program to say what Ctrl-C means, but not for those it leaves behind. */
    return (recording->was_interrupted && !recording->session->launched) ||
           triggers_are_done(recording->triggers) ||
           (has_crash_to_dump &&
            !map_get(&recording->session->processes, recording->crashed_pid)) ||
           (recording->deadline_ns && monotonic_ns() >= recording->deadline_ns);
}

static bool recording_idle(struct recording *recording)
{
    int wake_fd = recording->has_front_end ? recording->holder->request_fd : -1;
    return session_idle(recording->session, wake_fd);
}

static void recording_follow(struct recording *recording)
{
    struct session *session = recording->session;
    while (session_is_tracing(session)) {
        if (recording_idle(recording))
            recording_take_request(recording);
        session_turn(session);

        struct error error;
        if (session->state == SESSION_LEAVING)
            continue;
        if (!recording_commit(recording, &error) ||
            (!trace_writer_tick(recording->writer, &error) && recording->plan->path))
            session_fail(session, &error);
        else if (recording_should_end(recording))
            session_leave(session);
    }
}

static void recording_warn(struct recording *recording)
{
    struct session *session = recording->session;
    const struct run_facts *run = &recording->catalog.run;
    session_warn_at_end(session, run->jump_events || run->trap_events);
    ARRAY_EACH(warning, filter_warnings(recording->filter))
        tracing_warn(&session->tracing, "%s", *warning);

    SCOPED_ARRAY struct strings warnings = {0};
    triggers_warn(recording->triggers, &warnings);
    ARRAY_EACH(warning, &warnings) {
        tracing_warn(&session->tracing, "%s", *warning);
        free((char *)*warning);
    }
}

static void recording_finish(struct recording *recording)
{
    struct session *session = recording->session;
    struct run_facts *run = &recording->catalog.run;
    run->ending = session->has_wait_status ? RUN_EXITED : RUN_DETACHED;
    recorder_drain(session->tracing.recorder, DRAIN_ALL_RINGS);
    filter_sink_finish(recording->filter);
    if (!session->has_failed)
        recording_warn(recording);

    /* If the live tree's pipe has closed, the front end knows why. */
    struct error error;
    if ((!trace_writer_finish(recording->writer, &error) && recording->plan->path) ||
        !recording_commit(recording, &error))
        session_fail(session, &error);
}

static void recording_await_program(struct recording *recording)
{
    struct session *session = recording->session;
    if (session->launched && session->has_failed && !session->is_starting)
        notice("the program runs on untraced");
    while (session->launched && recording->has_front_end) {
        if (recording_idle(recording))
            recording_take_request(recording);
        session_turn(session);
    }
    recording->holder->outcome->wait_status =
        recording->catalog.run.attached ? 0 : session->wait_status;
}

static _Noreturn void recording_stay_behind(struct recording *recording)
{
    struct session *session = recording->session;
    session_announce_escorts(session);
    holder_dismiss_front_end(recording->holder, session->has_failed ? &session->failure : NULL);
    session_finish_escorts(session);
    _exit(0);
}

bool recording_run(struct holder *holder, void *plan, struct error *error)
{
    SCOPED(recording_deinit)
    struct recording recording = {
        .observer = {.crashed = recording_note_crash},
        .plan = plan,
        .holder = holder,
        .has_front_end = true,
    };
    if (!recording.plan->path)
        close(recording.plan->live_pipe[0]);
    if (!recording_init(&recording, error))
        return false;

    recording_start(&recording);
    recording_follow(&recording);
    recording_finish(&recording);
    if (!recording.plan->path)
        close(recording.plan->live_pipe[1]);
    recording_await_program(&recording);
    *error = recording.session->failure;
    if (recording.session->escorts.count)
        recording_stay_behind(&recording);
    return !recording.session->has_failed;
}
