/* The front end of `calltap run` and `calltap record`. */
#include "tracer/cli/command.h"
#include "tracer/recording/recording.h"
#include "tracer/views/tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CRASH_LAST_CALLS = 10,
    LIVE_PIPE_BYTES = 1 << 20,
    CRASH_TAIL_BYTES = 4096
};

struct output_options {
    const char *path;
};

static const struct option_row tree_rows[] = {
    {"output", 'o', OPTION_STRING(struct output_options, path, "FILE"),
     "write the tree to FILE, and not to stderr"},
};
static const struct option_group tree_option_group = {
    OPTION_GROUP("Where the tree goes", struct output_options, tree_rows),
};

static const struct option_row trace_rows[] = {
    {"output", 'o', OPTION_STRING(struct output_options, path, "FILE"),
     "write the trace to FILE, and not to calltap.data; the one that was there becomes FILE.old"},
};
static const struct option_group trace_option_group = {
    OPTION_GROUP("Where the trace goes", struct output_options, trace_rows),
    .defaults = &(struct output_options){"calltap.data"},
};

static bool plan_init(struct recording_plan *plan, const struct invocation *invocation,
                      struct error *error)
{
    *plan = (struct recording_plan){
        .command = invocation->operands,
        .processes = invocation_options(invocation, &process_option_group),
        .probing = invocation_options(invocation, &probe_option_group),
        .values = invocation_options(invocation, &value_option_group),
        .triggers = invocation_options(invocation, &trigger_option_group),
        .filters = invocation_options(invocation, &filter_option_group),
    };
    bool attaches = plan->processes->pids.count;
    if (attaches == (invocation->operand_count > 0))
        return error_of_kind(error, ERROR_USAGE,
                             "name a program to run, or a process with -p PID%s",
                             attaches ? ", but not both" : "");
    if (plan->processes->takes_children && !attaches)
        return error_of_kind(error, ERROR_USAGE,
                             "--children goes with -p; a program's children are followed anyway");
    return true;
}

static void pass_on_status(const struct outcome *outcome, struct invocation *invocation)
{
    int status = outcome->wait_status;
    if (!WIFSIGNALED(status)) {
        invocation->exit_status = WEXITSTATUS(status);
        return;
    }
    int signal = invocation->exit_signal = WTERMSIG(status);
    /* A shell says nothing of these two either. */
    if (!outcome->crashed_tid && signal != SIGINT && signal != SIGPIPE)
        notice("the program was killed by signal %d, %s", signal, strsignal(signal));
}

static void print_last_calls(const char *path, pid_t tid)
{
    struct error ignored;
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return;
    SCOPED_TRACE_READER struct trace_reader *reader = trace_reader_open(path, &ignored);
    if (!reader)
        return;
    notice("its last calls:");
    if (!tree_print_last(reader, CRASH_LAST_CALLS, tid, STDERR_FILENO, &(struct view_options){0},
                         &ignored))
        notice("%s", ignored.message);
}

static bool record(struct invocation *invocation, struct error *error)
{
    struct recording_plan plan;
    struct holder holder;
    if (!plan_init(&plan, invocation, error))
        return false;
    const struct output_options *output = invocation_options(invocation, &trace_option_group);
    plan.path = output->path;
    if (!holder_start(&holder, recording_run, &plan, error))
        return false;

    bool has_recorded = holder_finish(&holder, error);
    fputs(holder.outcome->crash_reports, stderr);
    if (holder.outcome->crashed_tid && has_recorded)
        print_last_calls(plan.path, holder.outcome->crashed_tid);
    if (has_recorded)
        pass_on_status(holder.outcome, invocation);
    holder_deinit(&holder);
    return has_recorded;
}

/* On stderr the last calls stand just above a crash report; in a file they are its last lines. */
static void print_last_lines(const char *path)
{
    SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    char tail[CRASH_TAIL_BYTES];
    off_t size = lseek(fd, 0, SEEK_END);
    ssize_t length =
        size > 0 ? pread(fd, tail, sizeof tail, GREATER(size - CRASH_TAIL_BYTES, 0)) : 0;
    if (length <= 0)
        return;
    const char *start = tail + length, *newline;
    for (int lines = 0;
         lines <= 2 * CRASH_LAST_CALLS && (newline = memrchr(tail, '\n', start - tail)); lines++)
        start = newline;
    notice("the tree in %s ends:", path);
    fwrite(start + 1, 1, tail + length - start - 1, stderr);
}

static bool run(struct invocation *invocation, struct error *error)
{
    struct recording_plan plan;
    struct holder holder;
    if (!plan_init(&plan, invocation, error))
        return false;
    const struct output_options *output = invocation_options(invocation, &tree_option_group);
    SCOPED_FD int file =
        output->path ? open(output->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (output->path && file < 0)
        return error_from_errno(error, "cannot write the tree to %s", output->path);
    if (pipe2(plan.live_pipe, O_CLOEXEC) != 0)
        return error_from_errno(error, "cannot make a pipe");
    fcntl(plan.live_pipe[0], F_SETPIPE_SZ, LIVE_PIPE_BYTES);
    if (!holder_start(&holder, recording_run, &plan, error))
        return false;
    close(plan.live_pipe[1]);

    struct error printing;
    bool has_printed =
        tree_print_live(plan.live_pipe[0], output->path ? file : STDERR_FILENO,
                        invocation_options(invocation, &view_option_group), &printing);
    holder_request(&holder, REQUEST_LEAVE);
    bool has_traced = holder_finish(&holder, error);
    fputs(holder.outcome->crash_reports, stderr);
    if (holder.outcome->crashed_tid && output->path)
        print_last_lines(output->path);
    if (has_traced && has_printed)
        pass_on_status(holder.outcome, invocation);
    else if (has_traced)
        *error = printing;
    holder_deinit(&holder);
    return has_traced && has_printed;
}

COMMAND(run) = {
    .name = "run",
    .task = TASK_TRACE,
    .summary = "run a program, or attach to one, and print its call tree as it grows",
    .description =
        "The program keeps its own stdin, stdout and environment, and calltap exits with "
        "its status. The word `run` may be left out.",
    .operands = {"(PROGRAM [ARG...] | -p PID)", .are_program = true},
    .groups = {&tree_option_group, &process_option_group, &probe_option_group, &value_option_group,
               &trigger_option_group, &filter_option_group, &view_option_group},
    .examples = {{"calltap ./server --port 80", "every call of its own code, with values"},
                 {"calltap -P 'parse_*' -P malloc ./server", "only these functions"},
                 {"calltap -p 1234 --duration 2s -t 1ms", "the slow calls of a running process"}},
    .run = run,
};

COMMAND(record) = {
    .name = "record",
    .task = TASK_TRACE,
    .summary = "run a program, or attach to one, and save its calls in a trace file",
    .operands = {"(PROGRAM [ARG...] | -p PID)", .are_program = true},
    .groups = {&trace_option_group, &process_option_group, &probe_option_group, &value_option_group,
               &trigger_option_group, &filter_option_group},
    .examples = {{"calltap record ./server",
                  "writes calltap.data, for replay, report and the rest"},
                 {"calltap record -p 1234 --children --duration 5s",
                  "five seconds of a running server and its workers"}},
    .run = record,
};
