/*
 * Random programs, dense with short branches and tiny blocks, run before and after patching. The
 * two runs must pass the same probes with the same registers. Both are emulated, so that a run can
 * be watched at every step.
 */
#include "tests/unit/disasm/sample.h"

enum {
    STACK_TOP = 0x40000000,
    STACK_SIZE = 8192,
    FINISH = 0x1234,
    MAX_BLOCKS = 10,
    MAX_STEPS = 3000,
    /* More than any window holds: a thread that stays in the stubs for longer is in a loop. */
    MAX_PROBES_IN_A_ROW = 500,
};

struct unaimed {
    uint32_t end, size;
    unsigned block;
};

struct generator {
    struct sample *sample;
    uint64_t seed;
    unsigned block_count;
    ARRAY(struct unaimed) branches;
};

static bool one_in(struct generator *generator, unsigned count)
{
    return random_below(&generator->seed, count) == 0;
}

static void add_distance(struct sample *sample, uint64_t target, unsigned bytes_after)
{
    uint32_t distance = target - (sample_here(sample) + sizeof(distance) + bytes_after);
    ARRAY_APPEND(&sample->text, (uint8_t *)&distance, sizeof(distance));
}

static void add_work(struct generator *generator)
{
    static const char *const choices[] = {
        "\x01\xc8",
        "\x31\xc1",
        "\x29\xc2",
        "\x48\x11\xd0",
        "\x83\xc1\x25",
        "\x39\xd1",
        "\x85\xc0",
        "\x90",
        "\x48\x8d\x14\x48",
        "\x50\x5a",
        "\x83\xf0\x5b",
        "\x48\x19\xca",
        "\xbe\x11\x22\x33\x44",
    };
    struct sample *sample = generator->sample;
    if (one_in(generator, 10)) {
        SAMPLE_ADD(sample, "\x83\x3d"); /* cmpl $0x40,data(%rip) */
        add_distance(sample, SAMPLE_DATA, 1);
        SAMPLE_ADD(sample, "\x40");
        return;
    }
    const char *work = choices[random_below(&generator->seed, COUNT_OF(choices))];
    ARRAY_APPEND(&sample->text, work, strlen(work));
}

static uint64_t earlier_function(struct generator *generator)
{
    const struct sample *sample = generator->sample;
    return sample->functions[random_below(&generator->seed, sample->function_count)].entry;
}

/* Appends a pointer to the data, and returns its file address. */
static uint64_t add_pointer(struct sample *sample, uint64_t target)
{
    uint64_t pointer = SAMPLE_BIAS + target;
    ARRAY_PUSH(&sample->targets, target);
    ARRAY_APPEND(&sample->data, (uint8_t *)&pointer, sizeof(pointer));
    return SAMPLE_DATA + sample->data.count - sizeof(pointer);
}

static void add_call(struct generator *generator)
{
    struct sample *sample = generator->sample;
    uint64_t callee = earlier_function(generator);
    switch (random_below(&generator->seed, 5)) {
    case 0:
        SAMPLE_ADD(sample, "\xff\x15");
        add_distance(sample, add_pointer(sample, callee), 0);
        break;
    case 1:
        SAMPLE_ADD(sample, "\xff\xd3"); /* call *%rbx, the first function */
        break;
    case 2:
        SAMPLE_ADD(sample, "\x53\xff\x14\x24\x5b"); /* push %rbx; call *(%rsp); pop %rbx */
        break;
    default:
        SAMPLE_ADD(sample, "\xe8");
        add_distance(sample, callee, 0);
    }
}

static void add_branch(struct generator *generator, bool is_conditional, unsigned from)
{
    struct sample *sample = generator->sample;
    unsigned block = random_below(&generator->seed, generator->block_count);
    uint8_t condition = random_below(&generator->seed, 16);
    /* Blocks are under 32 bytes, so a short branch reaches this far. */
    bool is_short = abs((int)block - (int)from) <= 2 && !one_in(generator, 6);
    if (is_short) {
        uint8_t opcode = one_in(generator, 20) ? 0xe0 | (condition & 3) : 0x70 | condition;
        ARRAY_PUSH(&sample->text, is_conditional ? opcode : 0xeb);
        SAMPLE_ADD(sample, "\0");
    } else {
        if (is_conditional)
            SAMPLE_ADD(sample, "\x0f");
        ARRAY_PUSH(&sample->text, is_conditional ? 0x80 | condition : 0xe9);
        SAMPLE_ADD(sample, "\0\0\0\0");
    }
    ARRAY_PUSH(&generator->branches, (struct unaimed){sample->text.count, is_short ? 1 : 4, block});
}

static void add_padding(struct generator *generator, uint8_t byte)
{
    while (sample_here(generator->sample) % 8)
        ARRAY_PUSH(&generator->sample->text, byte);
}

static void add_block(struct generator *generator, unsigned index, bool has_padding)
{
    struct sample *sample = generator->sample;
    for (unsigned i = random_below(&generator->seed, 3); i > 0; i--)
        add_work(generator);
    bool is_last = index + 1 == generator->block_count;
    unsigned ending =
        is_last ? random_below(&generator->seed, 4) : random_below(&generator->seed, 12);
    if (ending == 3 && sample->function_count) {
        SAMPLE_ADD(sample, "\xe9");
        add_distance(sample, earlier_function(generator), 0);
    } else if (ending <= 3) {
        SAMPLE_ADD(sample, "\xc3");
    } else if (ending == 4) {
        add_branch(generator, false, index);
    } else if (ending <= 8 || !sample->function_count) {
        add_branch(generator, true, index);
    } else {
        add_call(generator);
    }
    if (ending <= 4 && has_padding && !is_last)
        add_padding(generator, 0x90);
}

static void add_function(struct generator *generator, bool has_padding)
{
    struct sample *sample = generator->sample;
    uint64_t entry = sample_here(sample), blocks[MAX_BLOCKS];
    generator->block_count = 1 + random_below(&generator->seed, MAX_BLOCKS);
    generator->branches.count = 0;
    if (one_in(generator, 4))
        SAMPLE_ADD(sample, "\xf3\x0f\x1e\xfa");
    for (unsigned i = 0; i < generator->block_count; i++) {
        blocks[i] = sample_here(sample);
        add_block(generator, i, has_padding);
    }
    ARRAY_EACH(branch, &generator->branches) {
        int32_t distance = blocks[branch->block] - (SAMPLE_TEXT + branch->end);
        memcpy(sample->text.items + branch->end - branch->size, &distance, branch->size);
    }
    sample_end_function(sample, entry);
    if (has_padding)
        add_padding(generator, OPCODE_INT3);
}

static void probe_function(struct generator *generator, const struct function *function)
{
    struct sample *sample = generator->sample;
    struct function_sites sites = analysis_sites(sample_analysis(sample), function);
    if (sites.problem)
        return;
    sample_probe(sample, function->entry, PROBE_ENTRY, PROBE_BEFORE_INSTRUCTION);
    ARRAY_EACH(site, &sites) {
        bool is_call = site->kind == SITE_CALL || site->kind == SITE_INDIRECT_CALL;
        if (site->kind == SITE_RETURN)
            sample_probe(sample, site->file_address, PROBE_RETURN, PROBE_BEFORE_INSTRUCTION);
        else if (site->kind == SITE_LOOP)
            sample_probe(sample, site->file_address, PROBE_LOOP, PROBE_ON_BRANCH);
        else if (one_in(generator, 2))
            sample_probe(sample, site->file_address, is_call ? PROBE_ENTRY : PROBE_ESCAPE,
                         PROBE_ON_BRANCH);
        if (is_call && one_in(generator, 2))
            sample_probe(sample, site->file_address + site->length, PROBE_RETURN_SITE,
                         PROBE_BEFORE_INSTRUCTION);
    }
    for (uint64_t at = function->entry; at < function->spans.items[0].end; at++) {
        struct instruction instruction;
        if (!one_in(generator, 12) || !analysis_is_instruction(sample->analysis, at) ||
            !analysis_decode(sample->analysis, at, &instruction) ||
            instruction_is_nop(&instruction))
            continue;
        bool is_conditional = instruction_is_direct_branch(&instruction);
        sample_probe(sample, at, PROBE_MARK,
                     is_conditional ? PROBE_ON_BRANCH : PROBE_BEFORE_INSTRUCTION);
    }
}

static void generate(struct sample *sample, uint64_t seed)
{
    struct generator generator = {.sample = sample, .seed = seed};
    add_pointer(sample, SAMPLE_TEXT);
    bool has_padding = one_in(&generator, 2);
    for (unsigned i = 2 + random_below(&generator.seed, 20); i > 0; i--)
        add_function(&generator, has_padding);
    /* With few probes, most of the functions are only scanned. */
    unsigned rarity = one_in(&generator, 3) ? 10 : 1;
    for (size_t i = 0; i < sample->function_count; i++)
        if (one_in(&generator, rarity))
            probe_function(&generator, &sample->functions[i]);
    ARRAY_FREE(&generator.branches);
}

struct run {
    const struct sample *sample;
    struct user_regs_struct registers;
    struct processor processor;
    uint8_t stack[STACK_SIZE];
    struct addresses events; /* each a digest of a probe and the registers that it saw */
};

static bool write_memory(void *context, uint64_t address, const void *bytes, size_t size)
{
    struct run *run = context;
    uint64_t offset = address - (STACK_TOP - STACK_SIZE);
    return offset <= STACK_SIZE - size && memcpy(run->stack + offset, bytes, size);
}

static bool read_memory(void *context, uint64_t address, void *out, size_t size)
{
    const struct run *run = context;
    uint64_t offset = address - (STACK_TOP - STACK_SIZE);
    if (offset <= STACK_SIZE - size)
        return memcpy(out, run->stack + offset, size);
    struct bytes bytes = code_bytes_at(&run->sample->code, address - SAMPLE_BIAS);
    return bytes.size >= size && memcpy(out, bytes.data, size);
}

static void run_init(struct run *run, const struct sample *sample, const struct function *function)
{
    *run = (struct run){
        .sample = sample,
        .registers = {.rip = SAMPLE_BIAS + function->entry,
                      .rsp = STACK_TOP,
                      .rax = function->entry * 0x9e3779b9,
                      .rcx = 3,
                      .rbx = SAMPLE_BIAS + SAMPLE_TEXT},
        .processor = {&run->registers, read_memory, write_memory, run},
    };
    assert_true(emulate_push(&run->processor, FINISH));
}

static void record(struct run *run, const struct probe *probe)
{
    const struct user_regs_struct *now = &run->registers;
    uint64_t top;
    assert_true(read_memory(run, now->rsp, &top, sizeof(top)));
    const uint64_t seen[] = {now->rax, now->rcx, now->rdx, now->rsi, now->rsp, now->eflags, top};
    uint64_t digest = probe->event;
    for (size_t i = 0; i < COUNT_OF(seen); i++)
        digest = random_next(&digest) ^ seen[i];
    ARRAY_PUSH(&run->events, digest);
}

static struct instruction instruction_at_rip(const struct run *run, const uint8_t *text)
{
    uint64_t offset = run->registers.rip - SAMPLE_BIAS - SAMPLE_TEXT;
    assert_in_range(offset, 0, run->sample->text.count - 1);
    struct instruction instruction;
    assert_true(instruction_decode((struct bytes){text + offset, run->sample->text.count - offset},
                                   run->registers.rip, &instruction));
    return instruction;
}

/* A branch to the next instruction leaves no trace in rip of having been taken. */
static bool is_taken(const struct run *run, struct instruction branch)
{
    if (branch.flow != FLOW_CONDITIONAL && branch.flow != FLOW_FIXED_BRANCH)
        return true;
    struct user_regs_struct registers = run->registers;
    branch.target = 0;
    assert_true(emulate(&branch, &(struct processor){.registers = &registers}));
    return registers.rip == 0;
}

/* The meaning of the probes, with no plan. Returns whether the function finished in time. */
static bool run_original(struct run *run)
{
    const struct sample *sample = run->sample;
    bool passes_entry = false;
    for (unsigned steps = 0; steps < MAX_STEPS && run->registers.rip != FINISH; steps++) {
        uint64_t here = run->registers.rip - SAMPLE_BIAS;
        ARRAY_EACH(probe, &sample->probes)
            if (probe->file_address == here && probe->moment == PROBE_BEFORE_INSTRUCTION &&
                !(passes_entry && probe->kind == PROBE_ENTRY))
                record(run, probe);
        struct instruction instruction = instruction_at_rip(run, sample->text.items);
        bool taken = is_taken(run, instruction);
        assert_true(emulate(&instruction, &run->processor));
        passes_entry = false;
        ARRAY_EACH(probe, &sample->probes) {
            if (probe->file_address != here || probe->moment != PROBE_ON_BRANCH || !taken)
                continue;
            passes_entry |= probe->kind == PROBE_LOOP;
            if (probe->kind != PROBE_LOOP)
                record(run, probe);
        }
    }
    return run->registers.rip == FINISH;
}

static void run_patched(struct run *run)
{
    const struct layout *layout = &run->sample->layout;
    for (unsigned steps = 0; steps < 8 * MAX_STEPS && run->registers.rip != FINISH; steps++) {
        struct place place = layout_locate(layout, run->registers.rip);
        assert_int_not_equal(place.kind, PLACE_VACATED);
        if (place.kind == PLACE_ORIGINAL || place.kind == PLACE_HOP) {
            struct instruction instruction = instruction_at_rip(run, run->sample->patched);
            assert_true(emulate(&instruction, &run->processor));
            continue;
        }
        enum advance advance;
        for (unsigned row = 0;
             (advance = layout_advance(layout, &run->processor)) == ADVANCE_AT_PROBE; row++) {
            assert_true(row < MAX_PROBES_IN_A_ROW);
            place = layout_locate(layout, run->registers.rip);
            record(run, place.probe);
            run->registers.rip = place.resume;
        }
        assert_int_equal(advance, ADVANCE_LEFT);
    }
}

static void compare_runs(const struct sample *sample, uint64_t seed)
{
    ARRAY_EACH(function, &sample->code.functions) {
        struct run original, patched;
        run_init(&original, sample, function);
        run_init(&patched, sample, function);
        bool is_finished = run_original(&original);
        run_patched(&patched);
        if (patched.events.count < original.events.count ||
            (original.events.count && memcmp(original.events.items, patched.events.items,
                                             original.events.count * sizeof(uint64_t)) != 0))
            fail_msg("the events of seed %lu differ", seed);
        if (is_finished) {
            assert_int_equal(patched.events.count, original.events.count);
            assert_memory_equal(&patched.registers, &original.registers,
                                sizeof(original.registers));
        }
        ARRAY_FREE(&original.events);
        ARRAY_FREE(&patched.events);
    }
}

TEST(jumps_of_every_tactic_keep_the_meaning_of_a_program)
{
    size_t uses[TACTIC_TRAP + 1] = {0};
    for (uint64_t seed = 0; seed < 1000; seed++) {
        SCOPED_SAMPLE struct sample sample = {0};
        generate(&sample, seed);
        sample_plan(&sample, (struct plan_request){0});
        compare_runs(&sample, seed);
        for (size_t i = 0; i < sample.probes.count; i++)
            uses[sample.plan->placements[i].tactic]++;
    }
    assert_int_equal(uses[TACTIC_NONE], 0);
    for (enum tactic tactic = TACTIC_JUMP; tactic <= TACTIC_TRAP; tactic++)
        assert_true(uses[tactic] > 100);
}

TEST(traps_keep_it_with_room_or_without_and_change_only_first_bytes)
{
    for (uint64_t seed = 3000; seed < 3100; seed++) {
        SCOPED_SAMPLE struct sample sample = {0};
        generate(&sample, seed);
        sample_plan(&sample, (struct plan_request){.traps_only = true, .room = seed % 2 * 100});
        compare_runs(&sample, seed);
        assert_true(seed % 2 == 0 || sample.plan->stubs_size <= 100);
        ARRAY_EACH(probe, &sample.probes) {
            size_t offset = probe->file_address - SAMPLE_TEXT;
            sample.patched[offset] = sample.text.items[offset];
        }
        assert_memory_equal(sample.patched, sample.text.items, sample.text.count);
    }
}

TEST(a_pinned_address_stays_a_place_to_resume)
{
    for (uint64_t seed = 4000; seed < 4200; seed++) {
        SCOPED_SAMPLE struct sample sample = {0};
        generate(&sample, seed);
        sample_plan(&sample, (struct plan_request){0});
        SCOPED_ARRAY struct addresses pinned = {0};
        uint64_t chooser = seed;
        for (uint64_t at = SAMPLE_TEXT; at < sample_here(&sample); at++)
            if (!plan_respects(sample.plan, at) && random_below(&chooser, 4) == 0)
                ARRAY_PUSH(&pinned, at);

        sample_plan(&sample,
                    (struct plan_request){.pinned = pinned.items, .pinned_count = pinned.count});
        ARRAY_EACH(address, &pinned) {
            assert_true(plan_respects(sample.plan, *address));
            assert_in_range(layout_locate(&sample.layout, SAMPLE_BIAS + *address).kind,
                            PLACE_ORIGINAL, PLACE_TRAP);
        }
        compare_runs(&sample, seed);
    }
}

RUN_TESTS(cmocka_unit_test(jumps_of_every_tactic_keep_the_meaning_of_a_program),
          cmocka_unit_test(traps_keep_it_with_room_or_without_and_change_only_first_bytes),
          cmocka_unit_test(a_pinned_address_stays_a_place_to_resume))
