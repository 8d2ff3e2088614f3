/* The commands that set breakpoints, change them and list them. */
#include "symbols/symbols.h"
#include "tracer/debugger/commands.h"
#include "tracer/debugger/debugger.h"
#include "tracer/debugger/watchpoints.h"

struct breakpoint_list ARRAY_OF(struct breakpoint *);

static size_t breakpoint_count_posts(const struct breakpoint *breakpoint)
{
    size_t count = 0;
    ARRAY_EACH(post, &breakpoint->posts)
        count += post->role != POST_AFTER_TAIL_CALL;
    return count;
}

static void breakpoint_announce(const struct breakpoint *breakpoint)
{
    say("%s %u", breakpoint_title(breakpoint), breakpoint->number);
    const struct spot *first = breakpoint->posts.count ? &breakpoint->posts.items->spot : NULL;
    if (breakpoint->kind == BREAK_ON_CHANGE)
        say(": %s\n", breakpoint->subject);
    else if (breakpoint->kind == BREAK_ON_EXCEPTION)
        say(" (%s)\n", breakpoint->subject);
    else if (!first)
        say(" (%s) pending.\n", breakpoint->spec.text);
    else if (breakpoint->posts.count > 1)
        say(" at 0x%lx: %s. (%zu locations)\n", first->address, breakpoint->spec.text,
            breakpoint->posts.count);
    else if (first->place.file)
        say(" at 0x%lx: file %s, line %u.\n", first->address, basename(first->place.file),
            first->place.line);
    else
        say(" at 0x%lx\n", first->address);
}

static bool program_imports(const struct debugger *debugger, const char *name)
{
    const struct loaded_modules *modules = &debugger->inferior.modules;
    if (!name || !modules->count)
        return false;
    struct imports imports = module_imports(modules->items->module);
    ARRAY_EACH(import, &imports) {
        if (import->name && strcmp(import->name, name) == 0)
            return true;
    }
    return false;
}

/* It has found no place: that is a mistake, or else it may wait for a library. */
static bool breakpoint_may_wait(struct debugger *debugger, struct breakpoint *breakpoint,
                                struct error *error)
{
    enum pending_policy policy = debugger->settings.pending;
    bool is_imported = program_imports(debugger, breakpoint->spec.function);
    breakpoint->was_found = policy == PENDING_ON || is_imported;
    if (is_imported)
        return true;
    linespec_refuse(debugger, &breakpoint->spec, error);
    if (policy == PENDING_OFF || error->kind == ERROR_USAGE ||
        (breakpoint->spec.kind == LINESPEC_ADDRESS && inferior_is_live(debugger)))
        return false;
    complain("%s", error->message);
    return true;
}

static bool check_returns(struct debugger *debugger, const struct breakpoint *breakpoint,
                          struct error *error)
{
    if (breakpoint->spec.kind != LINESPEC_FUNCTION)
        return error_set(error, "\"break-return\" needs the name of a function.");
    SCOPED_ARRAY struct spots spots = {0};
    ARRAY_EACH(loaded, &debugger->inferior.modules)
        linespec_find_in(debugger, &breakpoint->spec, loaded, false, &spots);
    size_t inlined = 0;
    ARRAY_EACH(spot, &spots)
        inlined += spot->scope && spot->scope->caller;
    if (spots.count && !breakpoint->posts.count)
        return error_set(error, "%s %s, so it has no return to stop at.", breakpoint->spec.text,
                         inlined == spots.count ? "is always inlined" : "never returns");
    if (inlined)
        complain("warning: %s is also inlined in %zu place%s, where it has no return to stop at.",
                 breakpoint->spec.text, inlined, inlined == 1 ? "" : "s");
    return true;
}

/* Takes `thread N` off the end of the subject. */
static unsigned take_thread_number(char *subject)
{
    char *space = strrchr(subject, ' ');
    size_t length = strlen(" thread"), before = space ? (size_t)(space - subject) : 0;
    unsigned number;
    if (before < length || strncmp(space - length, " thread", length) != 0 ||
        !word_to_number((struct word){space + 1, strlen(space + 1)}, &number))
        return 0;
    *(space - length) = '\0';
    return number;
}

static bool breakpoint_locate(struct debugger *debugger, struct breakpoint *breakpoint,
                              const char *subject, struct error *error)
{
    if (breakpoint->kind == BREAK_ON_CHANGE) {
        const char *rest = subject;
        bool is_location = word_is_among(word_take(&rest), "-l -location");
        subject = is_location ? rest : subject;
        breakpoint->subject = pool_copy_string(&debugger->pool, subject, strlen(subject));
        return watchpoint_create(debugger, breakpoint, is_location, error);
    }
    if (breakpoint->kind == BREAK_ON_EXCEPTION && *subject)
        return error_set(error, "A catchpoint takes only a condition: catch throw if EXPR");
    if (breakpoint->kind != BREAK_ON_EXCEPTION &&
        !linespec_parse(debugger, subject, &breakpoint->spec, error))
        return false;
    breakpoint_refresh(debugger, breakpoint);
    return (breakpoint->kind != BREAK_ON_RETURN || check_returns(debugger, breakpoint, error)) &&
           (breakpoint->was_found || breakpoint_may_wait(debugger, breakpoint, error));
}

/* Takes over the breakpoint. */
static bool set_breakpoint(struct debugger *debugger, struct breakpoint *breakpoint,
                           const char *arguments, struct error *error)
{
    const char *condition;
    SCOPED_FREE char *subject = word_copy(word_before_condition(arguments, &condition));
    breakpoint->thread_number = take_thread_number(subject);
    if (!breakpoint_locate(debugger, breakpoint, subject, error) ||
        !breakpoint_set_condition(debugger, breakpoint, condition, error)) {
        breakpoint_destroy(breakpoint);
        return false;
    }
    breakpoints_add(debugger, breakpoint);
    breakpoint_announce(breakpoint);
    return true;
}

static bool break_at(struct debugger *debugger, const char *arguments, struct error *error)
{
    return set_breakpoint(debugger, breakpoint_create(BREAK_AT_PLACE), arguments, error);
}

static bool break_once(struct debugger *debugger, const char *arguments, struct error *error)
{
    struct breakpoint *breakpoint = breakpoint_create(BREAK_AT_PLACE);
    breakpoint->is_temporary = true;
    return set_breakpoint(debugger, breakpoint, arguments, error);
}

static bool break_on_return(struct debugger *debugger, const char *arguments, struct error *error)
{
    return set_breakpoint(debugger, breakpoint_create(BREAK_ON_RETURN), arguments, error);
}

static bool watch(struct debugger *debugger, const char *arguments, struct error *error)
{
    struct breakpoint *breakpoint = breakpoint_create(BREAK_ON_CHANGE);
    breakpoint->was_found = true;
    return set_breakpoint(debugger, breakpoint, arguments, error);
}

static struct breakpoint *catchpoint_create(const char *fate, const char *function)
{
    struct breakpoint *breakpoint = breakpoint_create(BREAK_ON_EXCEPTION);
    breakpoint->spec = (struct linespec){LINESPEC_FUNCTION, function, .function = function};
    breakpoint->subject = fate;
    breakpoint->was_found = true;
    return breakpoint;
}

static bool catch_throw(struct debugger *debugger, const char *arguments, struct error *error)
{
    return set_breakpoint(debugger, catchpoint_create("throw", "__cxa_throw"), arguments, error);
}

static bool catch_rethrow(struct debugger *debugger, const char *arguments, struct error *error)
{
    return set_breakpoint(debugger, catchpoint_create("rethrow", "__cxa_rethrow"), arguments,
                          error);
}

static bool catch_catch(struct debugger *debugger, const char *arguments, struct error *error)
{
    return set_breakpoint(debugger, catchpoint_create("catch", "__cxa_begin_catch"), arguments,
                          error);
}

static bool take_breakpoint(struct debugger *debugger, const char **cursor,
                            struct breakpoint **breakpoint, struct error *error)
{
    struct word word = word_take(cursor);
    unsigned number = debugger->breakpoints.last_number;
    if (!word_is(word, "$bpnum") && !word_to_number(word, &number))
        return error_set(error,
                         "Expected the number of a breakpoint; \"info breakpoints\" has them.");
    *breakpoint = breakpoints_find(&debugger->breakpoints, number);
    return *breakpoint || error_set(error, "No breakpoint number %u.", number);
}

/* Numbers and ranges; or all of them if there are none. */
static bool take_breakpoints(struct debugger *debugger, const char *arguments,
                             struct breakpoint_list *list, struct error *error)
{
    SCOPED_ARRAY ARRAY(struct span) ranges = {0};
    while (*arguments) {
        struct word word = word_take(&arguments);
        unsigned first = debugger->breakpoints.last_number, last = first;
        if (!word_is(word, "$bpnum") && !word_to_range(word, &first, &last, error))
            return false;
        if (first == last && !breakpoints_find(&debugger->breakpoints, first))
            return error_set(error, "No breakpoint number %u.", first);
        ARRAY_PUSH(&ranges, (struct span){first, last + 1});
    }
    ARRAY_EACH(each, &debugger->breakpoints.all) {
        bool is_named = !ranges.count;
        ARRAY_EACH(range, &ranges)
            is_named =
                is_named || ((*each)->number >= range->start && (*each)->number < range->end);
        if (is_named)
            ARRAY_PUSH(list, *each);
    }
    return true;
}

static bool delete_breakpoints(struct debugger *debugger, const char *arguments,
                               struct error *error)
{
    SCOPED_ARRAY struct breakpoint_list list = {0};
    if (!take_breakpoints(debugger, arguments, &list, error))
        return false;
    ARRAY_EACH(each, &list)
        breakpoints_delete(debugger, *each);
    return true;
}

static bool set_enabled(struct debugger *debugger, const char *arguments, bool is_enabled,
                        struct error *error)
{
    SCOPED_ARRAY struct breakpoint_list list = {0};
    if (!take_breakpoints(debugger, arguments, &list, error))
        return false;
    ARRAY_EACH(each, &list)
        (*each)->is_enabled = is_enabled;
    return true;
}

static bool enable(struct debugger *debugger, const char *arguments, struct error *error)
{
    return set_enabled(debugger, arguments, true, error);
}

static bool disable(struct debugger *debugger, const char *arguments, struct error *error)
{
    return set_enabled(debugger, arguments, false, error);
}

static bool breakpoint_is_among(const struct breakpoint *breakpoint, const struct spots *spots)
{
    ARRAY_EACH(post, &breakpoint->posts) {
        ARRAY_EACH(spot, spots) {
            if (post->spot.address == spot->address)
                return true;
        }
    }
    return false;
}

static bool clear(struct debugger *debugger, const char *arguments, struct error *error)
{
    struct linespec spec;
    SCOPED_ARRAY struct spots spots = {0};
    SCOPED_ARRAY struct breakpoint_list all = {0};
    if (!locations_find(debugger, arguments, &spec, &spots, error) ||
        !take_breakpoints(debugger, "", &all, error))
        return false;
    ARRAY_EACH(each, &all) {
        if (breakpoint_is_among(*each, &spots)) {
            say("Deleted breakpoint %u\n", (*each)->number);
            breakpoints_delete(debugger, *each);
        }
    }
    return debugger->breakpoints.all.count < all.count ||
           error_set(error, "No breakpoint at %s.", *arguments ? arguments : "this line");
}

static bool condition(struct debugger *debugger, const char *arguments, struct error *error)
{
    struct breakpoint *breakpoint;
    if (!take_breakpoint(debugger, &arguments, &breakpoint, error) ||
        !breakpoint_set_condition(debugger, breakpoint, *arguments ? arguments : NULL, error))
        return false;
    if (!*arguments)
        say("Breakpoint %u now unconditional.\n", breakpoint->number);
    return true;
}

static bool ignore(struct debugger *debugger, const char *arguments, struct error *error)
{
    struct breakpoint *breakpoint;
    uint64_t count;
    if (!take_breakpoint(debugger, &arguments, &breakpoint, error))
        return false;
    if (!*arguments)
        return error_set(error, "Second argument (specified ignore-count) is missing.");
    if (!evaluate_word(debugger, arguments, &count, error))
        return false;
    breakpoint->ignore_count = (int64_t)count < 0 ? 0 : LESSER(count, UINT32_MAX);
    if (breakpoint->ignore_count > 1)
        say("Will ignore next %u crossings of breakpoint %u.\n", breakpoint->ignore_count,
            breakpoint->number);
    else if (breakpoint->ignore_count)
        say("Will ignore next crossing of breakpoint %u.\n", breakpoint->number);
    else
        say("Will stop next time breakpoint %u is reached.\n", breakpoint->number);
    return true;
}

/* The block is read even after a mistake, or else its lines would run now. */
static bool set_commands(struct debugger *debugger, const char *arguments, struct error *error)
{
    SCOPED_ARRAY struct breakpoint_list list = {0};
    SCOPED(script_lines_free) struct script_lines lines = {0};
    bool is_valid = take_breakpoints(debugger, *arguments ? arguments : "$bpnum", &list, error);
    if (!debugger->input.script && !is_valid)
        return false;
    if (!debugger->input.script)
        say("Type commands for the breakpoint, one per line.\nEnd with a line saying just "
            "\"end\".\n");
    if (!script_read_block(debugger, &lines, error) || !is_valid)
        return false;
    ARRAY_EACH(each, &list) {
        script_lines_free(&(*each)->commands);
        script_lines_append(&(*each)->commands, &lines);
    }
    return true;
}

static void say_post(const struct debugger *debugger, const struct post *post)
{
    const struct spot *spot = &post->spot;
    SCOPED_TEXT struct text symbol = {0};
    say("0x%016lx ", spot->address);
    if (spot->scope && spot->place.file)
        say("in %s at %s:%u\n", spot->scope->name, basename(spot->place.file), spot->place.line);
    else if (modules_add_symbol(&debugger->inferior.modules, spot->address, &symbol))
        say("<%s>\n", text_string(&symbol));
    else
        say("\n");
}

static void say_details(const struct breakpoint *breakpoint)
{
    if (breakpoint->condition)
        say("\tstop only if %s\n", breakpoint->condition);
    if (breakpoint->thread_number)
        say("\tstop only in thread %u\n", breakpoint->thread_number);
    if (breakpoint->hits)
        say("\tbreakpoint already hit %u time%s\n", breakpoint->hits,
            breakpoint->hits == 1 ? "" : "s");
    if (breakpoint->ignore_count)
        say("\tignore next %u hits\n", breakpoint->ignore_count);
    ARRAY_EACH(line, &breakpoint->commands)
        say("        %s\n", *line);
}

static void say_breakpoint(const struct debugger *debugger, const struct breakpoint *breakpoint)
{
    static const char *const types[] = {
        [BREAK_AT_PLACE] = "breakpoint",
        [BREAK_ON_RETURN] = "break-return",
        [BREAK_ON_EXCEPTION] = "catchpoint",
        [BREAK_ON_CHANGE] = "hw watchpoint",
    };
    say("%-7u %-14s %-4s %-3s ", breakpoint->number, types[breakpoint->kind],
        breakpoint->is_temporary ? "del" : "keep", breakpoint->is_enabled ? "y" : "n");
    size_t count = breakpoint->subject ? 0 : breakpoint_count_posts(breakpoint);
    if (breakpoint->subject)
        say("%18s %s%s\n", "", breakpoint->watchpoint ? "" : "exception ", breakpoint->subject);
    else if (count == 1)
        say_post(debugger, breakpoint->posts.items);
    else
        say("%-18s %s\n", count ? "<MULTIPLE>" : "<PENDING>", breakpoint->spec.text);
    say_details(breakpoint);

    size_t listed = 0;
    ARRAY_EACH(post, &breakpoint->posts) {
        if (count < 2 || post->role == POST_AFTER_TAIL_CALL)
            continue;
        SCOPED_FREE char *number = string_format("%u.%zu", breakpoint->number, ++listed);
        say("%-27s %-3s ", number, post->test_state == TEST_INVALID ? "N*" : "y");
        say_post(debugger, post);
    }
}

static bool list_breakpoints(struct debugger *debugger, const char *arguments, struct error *error)
{
    SCOPED_ARRAY struct breakpoint_list list = {0};
    if (!take_breakpoints(debugger, arguments, &list, error))
        return false;
    say(list.count ? "Num     Type           Disp Enb Address            What\n"
                   : "No breakpoints or watchpoints.\n");
    ARRAY_EACH(each, &list)
        say_breakpoint(debugger, *each);
    return true;
}

static const struct debug_command commands[] = {
    {"break", "b br bre brea", "[LOCATION] [thread N] [if EXPR]",
     "Stop at a function, a line or an address.\n"
     "LOCATION is FUNCTION, FILE:FUNCTION, FILE:LINE, LINE, +N, -N or *ADDRESS. It covers every\n"
     "copy, inlined ones too, and libraries that are loaded later.",
     break_at, .takes = TAKES_LOCATION},
    {"tbreak", "tb", "[LOCATION] [thread N] [if EXPR]", "The same, but only once.", break_once,
     .takes = TAKES_LOCATION},
    {"break-return", NULL, "FUNCTION [if EXPR]",
     "Stop where a function returns, with its frame still there.\nIn EXPR, $ret is the result.",
     break_on_return, .takes = TAKES_LOCATION},
    {"watch", NULL, "[-l] EXPR [if EXPR]",
     "Stop when the value of an expression changes.\n"
     "With -l, watch the memory that it now stands for, whatever becomes of the frame.",
     watch, .takes = TAKES_EXPRESSION},
    {"catch throw", NULL, "[if EXPR]", "Stop when a C++ exception is thrown.", catch_throw,
     .takes = TAKES_OTHER},
    {"catch rethrow", NULL, "[if EXPR]", "Stop when one is thrown again.", catch_rethrow,
     .takes = TAKES_OTHER},
    {"catch catch", NULL, "[if EXPR]", "Stop when one is caught.", catch_catch,
     .takes = TAKES_OTHER},
    {"condition", NULL, "N [EXPR]", "Set or remove the condition of a breakpoint.", condition,
     .takes = TAKES_EXPRESSION},
    {"ignore", NULL, "N COUNT", "Pass a breakpoint so many times.", ignore, .takes = TAKES_OTHER},
    {"commands", NULL, "[N...]",
     "Give a breakpoint commands to run, up to \"end\".\n"
     "If the first is \"silent\", the stop is not shown. One that lets the program run is the "
     "last.",
     set_commands, .takes = TAKES_OTHER},
    {"enable", "en", "[N...]", "Turn breakpoints on.", enable, .takes = TAKES_OTHER},
    {"disable", "dis disa", "[N...]", "Turn breakpoints off.", disable, .takes = TAKES_OTHER},
    {"delete", "d del", "[N...]", "Delete these breakpoints, or all.", delete_breakpoints,
     .takes = TAKES_OTHER},
    {"clear", NULL, "[LOCATION]", "Delete the breakpoints at a location.", clear,
     .takes = TAKES_LOCATION},
    {"info breakpoints", "b watchpoints", "[N...]", "List the breakpoints.", list_breakpoints,
     .takes = TAKES_OTHER},
};

const struct command_group breakpoint_commands = COMMAND_GROUP("Stopping", commands);
