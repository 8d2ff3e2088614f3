#include "tracer/recording/crash.h"

#include "symbols/lines.h"
#include "symbols/scopes.h"
#include "tracer/probes/frames.h"

enum {
    MOST_FRAMES = 48
};

static void add_name(struct text *text, const char *name)
{
    text_add_printable(text, name, strlen(name));
}

static void add_place(struct text *text, struct source_place place, struct module *module)
{
    text_add(text, place.file ? " at " : " from ");
    add_name(text, place.file ? place.file : module_facts(module)->name);
    if (place.file)
        text_add_format(text, ":%u", place.line);
}

/* One line for each function that the frame's code is inlined into, and one for its own. */
static void add_frame(struct text *text, const struct space *space, const struct stack_frame *frame,
                      unsigned *number)
{
    uint64_t address = stack_frame_lookup_address(frame);
    const struct image *image = space_image_at(space, address);
    if (!image) {
        text_add_format(text, "#%-2u %#lx in ??\n", (*number)++, frame->address);
        return;
    }
    struct module *module = image->loaded.module;
    address -= image->loaded.bias;
    struct line line = {0};
    struct source_place place =
        module_line_at(module, address, &line) ? line.place : (struct source_place){0};
    const struct scope *scope = module_scope_at(module, address);
    const struct function *function = module_function_at(module, FUNCTIONS_FROM_DEBUG, address);
    do {
        text_add_format(text, "#%-2u %#lx in ", (*number)++, frame->address);
        add_name(text, scope ? scope->name : function ? function_name(module, function) : "??");
        add_place(text, place, module);
        text_add_char(text, '\n');
        place = scope ? scope->call_place : place;
    } while (scope && (scope = scope->caller));
}

void crash_describe(struct text *text, struct task *task, const siginfo_t *signal)
{
    const struct thread *thread = &task->thread;
    text_add(text, "calltap: ");
    add_name(text, space_name(task->space));
    text_add_format(text, " (thread %d) dies of SIG%s, %s", thread->tid,
                    sigabbrev_np(signal->si_signo), strsignal(signal->si_signo));
    if (signal_is_fault(signal) && signal->si_code != SI_KERNEL &&
        (signal->si_signo == SIGSEGV || signal->si_signo == SIGBUS))
        text_add_format(text, ", at address 0x%lx", (uintptr_t)signal->si_addr);
    text_add_char(text, '\n');

    struct unwinder *unwinder = space_unwinder(task->space, thread->tid);
    SCOPED_ARRAY struct stack_frames frames = {0};
    unwinder_walk(unwinder, thread, MOST_FRAMES, &frames);
    unwinder_destroy(unwinder);
    unsigned number = 0;
    ARRAY_EACH(frame, &frames)
        add_frame(text, task->space, frame, &number);
    if (frames.count == MOST_FRAMES)
        text_add(text, "(more frames follow)\n");
}
