#include "tracer/probes/pins.h"

#include "symbols/symbols.h"

#include <ucontext.h>

enum {
    MOST_STACK_BYTES = 1 << 20,
    MOST_NESTED_STACKS = 4,
    MOST_GOROUTINES = 1 << 24
};

/* What a signal frame holds at REG_CSGSFS: the cs and ss of every 64-bit program. */
static const uint64_t SAVED_SEGMENTS = 0x002b000000000033;

static void read_words(const struct thread *thread, uint64_t start, uint64_t end,
                       struct addresses *words)
{
    size_t count = LESSER(end - start, MOST_STACK_BYTES) / sizeof(uint64_t);
    words->count = 0;
    ARRAY_RESERVE(words, count);
    words->count =
        thread_read(thread, start, words->items, count * sizeof(uint64_t)) / sizeof(uint64_t);
}

/* Returns the rsp of a frame that interrupted another stack, as a handler on its own stack has. */
static uint64_t search_stack(const struct space *space, const struct thread *thread, uint64_t rsp,
                             struct addresses *pins)
{
    const struct mapping *stack = maps_find(&space->maps, rsp);
    SCOPED_ARRAY struct addresses words = {0};
    if (stack)
        read_words(thread, ROUND_DOWN(rsp, sizeof(uint64_t)), stack->end, &words);

    uint64_t other_stack = 0;
    for (size_t index = REG_CSGSFS; index < words.count; index++) {
        const uint64_t *saved = &words.items[index - REG_CSGSFS];
        if (saved[REG_CSGSFS] != SAVED_SEGMENTS)
            continue;
        ARRAY_PUSH(pins, saved[REG_RIP]);
        if (saved[REG_RSP] - rsp >= words.count * sizeof(uint64_t))
            other_stack = saved[REG_RSP];
    }
    return other_stack;
}

void pins_find_in_signal_frames(const struct space *space, struct addresses *pins)
{
    ARRAY_EACH(task, &space->tasks) {
        uint64_t rsp = (*task)->thread.registers.rsp;
        for (int stacks = 0; rsp && stacks < MOST_NESTED_STACKS; stacks++)
            rsp = search_stack(space, &(*task)->thread, rsp, pins);
    }
}

/* How `runtime.g` begins, in every Go since 1.5. */
struct goroutine {
    uint64_t stack_low, stack_high;
    uint64_t guards[2], panic, defer, thread;
    uint64_t saved_rsp, saved_rip;
};

static void search_goroutine(const struct image *image, const struct thread *reader,
                             uint64_t address, struct addresses *pins)
{
    struct goroutine goroutine;
    if (thread_read(reader, address, &goroutine, sizeof goroutine) != sizeof goroutine)
        return;
    bool is_parked =
        goroutine.saved_rsp >= goroutine.stack_low && goroutine.saved_rsp < goroutine.stack_high;
    SCOPED_ARRAY struct addresses words = {0};
    read_words(reader, is_parked && !goroutine.thread ? goroutine.saved_rsp : goroutine.stack_low,
               goroutine.stack_high, &words);
    ARRAY_PUSH(&words, goroutine.saved_rip);
    ARRAY_EACH(word, &words) {
        if (loaded_module_holds(&image->loaded, *word))
            ARRAY_PUSH(pins, *word);
    }
}

bool pins_find_in_goroutines(const struct image *image, const struct thread *reader,
                             struct addresses *pins)
{
    struct symbol symbol;
    struct {
        uint64_t items, count;
    } all;
    if (!module_find_symbol(image->loaded.module, "runtime.allgs", &symbol) ||
        thread_read(reader, symbol.file_address + image->loaded.bias, &all, sizeof all) !=
            sizeof all)
        return false;

    uint64_t goroutine;
    for (uint64_t index = 0; index < LESSER(all.count, MOST_GOROUTINES); index++) {
        if (!thread_read(reader, all.items + index * sizeof goroutine, &goroutine,
                         sizeof goroutine))
            return false;
        search_goroutine(image, reader, goroutine, pins);
    }
    return true;
}
