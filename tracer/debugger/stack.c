#include "tracer/debugger/stack.h"

#include "tracer/debugger/commands.h"
#include "tracer/debugger/debugger.h"
#include "tracer/debugger/registers.h"
#include "tracer/inspection/frame_print.h"

static void say_frame(struct backtrace *backtrace, const struct frame *frame)
{
    SCOPED_TEXT struct text text = {0};
    frame_print_numbered(&text, backtrace, frame);
    say("%s", text_string(&text));
}

void stack_show_frame(struct debugger *debugger, enum showing showing)
{
    struct frame frame;
    struct error ignored;
    if (!threads_selected_frame(debugger, &frame, &ignored))
        return;
    bool is_mid_line = frame.place.file && !frame.is_at_line_start;
    if (showing == SHOW_FRAME || showing == SHOW_FRAME_ALONE) {
        say_frame(threads_backtrace(debugger), &frame);
    } else if (showing != SHOW_LINE) {
        SCOPED_TEXT struct text text = {0};
        if (showing == SHOW_STOP && is_mid_line)
            text_add_format(&text, "0x%016lx in ", frame.state.address);
        frame_print(&text, threads_backtrace(debugger), &frame);
        say("%s\n", text_string(&text));
    } else if (is_mid_line) {
        say("0x%016lx\t", frame.state.address);
    }
    if (frame.place.file && showing != SHOW_FRAME_ALONE)
        sources_show_line(&debugger->sources, frame.place);
}

static size_t say_variables(struct debugger *debugger, const struct frame *frame,
                            struct variables variables, const char *indent)
{
    struct frame_machine machine = frame_machine(threads_backtrace(debugger), frame);
    size_t count = 0;
    ARRAY_EACH(variable, &variables) {
        if (!variable->name)
            continue;
        SCOPED_TEXT struct text text = {0};
        value_print(&text, debugger, variable, &machine.machine, 0);
        say("%s%s = %s\n", indent, variable->name, text_string(&text));
        count++;
    }
    return count;
}

static void say_locals(struct debugger *debugger, const struct frame *frame, const char *indent)
{
    if (!frame->scope)
        say("No symbol table info available.\n");
    else if (!say_variables(debugger, frame, frame_locals(frame), indent))
        say("No locals.\n");
}

static size_t count_frames(struct backtrace *backtrace)
{
    size_t count = 0;
    for (struct frame frame; backtrace_frame(backtrace, count, &frame);)
        count++;
    return count;
}

static bool backtrace(struct debugger *debugger, const char *arguments, struct error *error)
{
    bool is_full = false;
    uint64_t limit = BACKTRACE_MOST_FRAMES;
    struct frame frame;
    if (!threads_selected_frame(debugger, &frame, error))
        return false;
    while (*arguments) {
        SCOPED_FREE char *word = word_copy(word_take(&arguments));
        if (strcmp(word + (*word == '-'), "full") == 0)
            is_full = true;
        else if (!evaluate_word(debugger, word, &limit, error))
            return false;
    }
    struct backtrace *frames = threads_backtrace(debugger);
    size_t level = 0;
    if ((int64_t)limit < 0) {
        size_t count = count_frames(frames);
        level = count - LESSER(-limit, count);
        limit = count;
    }
    for (; level < limit && backtrace_frame(frames, level, &frame); level++) {
        say_frame(frames, &frame);
        if (is_full)
            say_locals(debugger, &frame, "        ");
        if (!inferior_heed_console(debugger, error))
            return false;
    }
    if (backtrace_frame(frames, level, &frame))
        say("(More stack frames follow...)\n");
    return true;
}

static bool choose_frame(struct debugger *debugger, const char *arguments, struct error *error)
{
    struct frame frame;
    uint64_t level = debugger->threads.level;
    if (!threads_selected_frame(debugger, &frame, error) ||
        (*arguments && !evaluate_word(debugger, arguments, &level, error)))
        return false;
    if (!backtrace_frame(threads_backtrace(debugger), level, &frame))
        return error_set(error, "No frame at level %s.", arguments);
    debugger->threads.level = level;
    stack_show_frame(debugger, SHOW_FRAME);
    return true;
}

/* With a count it goes as far as it can, as in gdb. */
static bool move_frame(struct debugger *debugger, const char *arguments, int direction,
                       struct error *error)
{
    struct frame frame;
    uint64_t count = 1;
    size_t *level = &debugger->threads.level, former = *level;
    if (!threads_selected_frame(debugger, &frame, error) ||
        (*arguments && !evaluate_word(debugger, arguments, &count, error)))
        return false;
    if ((int64_t)count < 0) {
        count = -count;
        direction = -direction;
    }
    while (count-- && (direction > 0 || *level) &&
           backtrace_frame(threads_backtrace(debugger), *level + direction, &frame))
        *level += direction;
    if (*level == former && !*arguments)
        return error_set(error, direction > 0
                                    ? "Initial frame selected; you can't go up."
                                    : "Bottom (innermost) frame selected; you can't go down.");
    stack_show_frame(debugger, SHOW_FRAME);
    return true;
}

static bool up(struct debugger *debugger, const char *arguments, struct error *error)
{
    return move_frame(debugger, arguments, 1, error);
}

static bool down(struct debugger *debugger, const char *arguments, struct error *error)
{
    return move_frame(debugger, arguments, -1, error);
}

static bool list_arguments(struct debugger *debugger, const char *arguments, struct error *error)
{
    (void)arguments;
    struct frame frame;
    if (!threads_selected_frame(debugger, &frame, error))
        return error_set(error, "No frame selected.");
    if (!say_variables(debugger, &frame, frame_parameters(&frame), ""))
        say(frame.scope ? "No arguments.\n" : "No symbol table info available.\n");
    return true;
}

static bool list_locals(struct debugger *debugger, const char *arguments, struct error *error)
{
    (void)arguments;
    struct frame frame;
    if (!threads_selected_frame(debugger, &frame, error))
        return error_set(error, "No frame selected.");
    say_locals(debugger, &frame, "");
    return true;
}

static bool describe_frame(struct debugger *debugger, const char *arguments, struct error *error)
{
    (void)arguments;
    struct frame frame, caller;
    if (!threads_selected_frame(debugger, &frame, error))
        return false;
    SCOPED_TEXT struct text text = {0};
    frame_print(&text, threads_backtrace(debugger), &frame);
    say("Stack level %zu, frame at 0x%lx:\n rip = 0x%lx in %s\n", frame.level, frame.state.cfa,
        frame.state.address, text_string(&text));
    if (frame.kind == FRAME_INLINED)
        say(" inlined into frame %zu\n", frame.level + 1);
    if (frame.kind == FRAME_TAIL_CALL)
        say(" tail call frame\n");
    if (backtrace_return(threads_backtrace(debugger), &frame, &caller))
        say(" saved rip = 0x%lx, called by frame at 0x%lx\n", caller.state.address,
            caller.state.cfa);
    return true;
}

static const struct debug_command commands[] = {
    {"backtrace", "bt where ba", "[full] [N|-N]",
     "Show the frames of the stack.\nN is the innermost N, -N the outermost; full adds the locals.",
     backtrace, .takes = TAKES_OTHER},
    {"frame", "f", "[N]", "Select a frame, or show the selected one.", choose_frame,
     .takes = TAKES_OTHER},
    {"up", NULL, "[N]", "Select the caller's frame.", up, .repetition = REPEATS_WHOLE},
    {"down", NULL, "[N]", "Select the callee's frame.", down, .repetition = REPEATS_WHOLE},
    {"info args", "ar", "", "Show the frame's arguments.", list_arguments, .takes = TAKES_NOTHING},
    {"info locals", "lo", "", "Show the frame's local variables.", list_locals,
     .takes = TAKES_NOTHING},
    {"info frame", "f", "", "Show where the frame is.", describe_frame, .takes = TAKES_NOTHING},
    {"info registers", "r", "[NAME...]", "Show the frame's registers.", registers_list,
     .takes = TAKES_OTHER},
    {"info stack", "s", "[N]", "The same as backtrace.", backtrace, .takes = TAKES_OTHER},
};

const struct command_group stack_commands = COMMAND_GROUP("The stack", commands);
