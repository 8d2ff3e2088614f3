/* Executes generated code on random machines, and holds it to `probe_run` and to the unwinder. */
#include "tests/unit/events/random_recipe.h"

#include <math.h>
#include <sys/prctl.h>

enum {
    STACK_SIZE = 4 * PAGE_SIZE,
    TRAP_FLAG = 0x100,
    /* CF, PF, AF, ZF, SF and OF. */
    ARITHMETIC_FLAGS = 0x8d5,
    WATCHED_WORDS = 300,
};

struct trial {
    struct rig rig;
    struct ring *ring;
    struct watch_table watch_table;
    struct generator generator;
    uint64_t seed;
    /* A page of strings with none behind it, the tracee's watch table, and two stacks. */
    uint8_t *data, *watch_copy, *stack, *signal_stack;

    struct probe probe;
    struct snapshot before;
    uint64_t site_end;
    uint64_t cursor_before;

    sigjmp_buf ended;
    int last_signal;
    struct user_regs_struct last_registers;
    size_t steps_checked, steps_wrong;
};

/* A signal handler has no other way to it. */
static struct trial trial;

static uint64_t control_word(size_t field)
{
    return *(uint64_t *)pointer_to(ring_gs_base(trial.ring) + field);
}

static bool is_as_before(struct user_regs_struct registers)
{
    struct user_regs_struct *before = &trial.before.registers;
    for (unsigned number = 0; number < REGISTER_RIP; number++)
        if (*general_register(&registers, number) != *general_register(before, number))
            return false;
    return ((registers.eflags ^ before->eflags) & ARITHMETIC_FLAGS) == 0;
}

static bool unwinds_rightly(struct user_regs_struct registers, struct unwound_probe *unwound)
{
    uint64_t cursor = control_word(CONTROL_CURSOR);
    bool has_record = cursor != trial.cursor_before && cursor != control_word(CONTROL_RING_START);
    return probe_code_unwind(trial.rig.probe_code, (uintptr_t)trial.rig.code, &trial.before.machine,
                             &registers, unwound) &&
           is_as_before(registers) && registers.rip == trial.before.registers.rip &&
           unwound->probe == &trial.probe && unwound->resume_address == trial.site_end &&
           (unwound->is_committed || !has_record);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
    trial.last_signal = signal;
    trial.last_registers = registers_of(context);
    if (signal != SIGTRAP || info->si_code != TRAP_TRACE)
        siglongjmp(trial.ended, 1);

    struct unwound_probe unwound;
    if (trial.last_registers.rip != trial.site_end) {
        trial.steps_checked++;
        trial.steps_wrong += !unwinds_rightly(trial.last_registers, &unwound);
    }
}

#define EACH_VECTOR(move, name)                                                                    \
    ".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n" move " 64*\\n(%[vectors]), %%" name          \
    "\\n\n.endr\n"

/* Takes on the whole snapshot. `user_regs_struct` is laid out for pops and then an `iretq`. */
__attribute__((noreturn, noinline)) static void become(const struct snapshot *snapshot,
                                                       unsigned vector_size)
{
    __asm__ volatile(EACH_VECTOR("movups", "xmm")          //
                     "cmp $32, %[size]; jb 1f\n"           //
                     EACH_VECTOR("vmovups", "ymm")         //
                     "cmp $64, %[size]; jb 1f\n"           //
                     EACH_VECTOR("vmovups", "zmm")         //
                     "1: fldt 16(%[x87]); fldt (%[x87])\n" //
                     "mov %[registers], %%rsp\n"           //
                     ".irp name, r15,r14,r13,r12,rbp,rbx,r11,r10,r9,r8,rax,rcx,rdx,rsi,rdi\n"
                     "pop %%\\name\n.endr\n"
                     "lea 8(%%rsp), %%rsp; iretq"
                     :
                     : [vectors] "r"(snapshot->vectors), [x87] "r"(snapshot->x87),
                       [registers] "r"(&snapshot->registers), [size] "r"(vector_size)
                     : "memory");
    __builtin_unreachable();
}

static void collect(void *records, const struct ring_batch *batch)
{
    assert_false(batch->is_damaged || batch->lost);
    ARRAY_APPEND((struct buffer *)records, batch->records.data, batch->records.size);
}

static uint64_t bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof(bits));
    return bits;
}

static void choose_words(struct addresses *words)
{
    const uint64_t numbers[] = {0,
                                0,
                                0,
                                1,
                                2,
                                7,
                                8,
                                63,
                                64,
                                4095,
                                -1,
                                -2,
                                INT64_MIN,
                                INT64_MAX,
                                INT32_MAX,
                                1ULL << 31,
                                (1ULL << 53) + 1,
                                0x3fc00000,
                                0xbf800000,
                                0x7f800000,
                                bits_of(1.5),
                                bits_of(-1.5),
                                bits_of(-2),
                                bits_of(NAN),
                                bits_of(INFINITY),
                                random_next(&trial.seed)};
    ARRAY_APPEND(words, numbers, COUNT_OF(numbers));
    for (unsigned index = 0; index < 40; index++)
        ARRAY_PUSH(words, (uintptr_t)trial.data + random_below(&trial.seed, PAGE_SIZE));
    for (unsigned left = 0; left < 20; left += 1 + left / 8)
        ARRAY_PUSH(words, (uintptr_t)trial.data + PAGE_SIZE - left);
}

static void fill_watch_table(void)
{
    for (unsigned index = 0; index < WATCHED_WORDS; index++) {
        uint64_t address = index % 6 ? random_next(&trial.seed) : random_word(&trial.generator);
        watch_table_add(&trial.watch_table, address, 1 + random_below(&trial.seed, 3));
    }
    size_t offset;
    struct bytes changes = watch_table_take_changes(&trial.watch_table, &offset);
    trial.watch_copy = map_pages(watch_table_size(&trial.watch_table), PROT_READ | PROT_WRITE);
    memcpy(trial.watch_copy + offset, changes.data, changes.size);
    ring_set_watch_table(trial.ring,
                         watch_table_locator(&trial.watch_table, (uintptr_t)trial.watch_copy));
}

static void trial_init(uint64_t seed, enum clock_source source)
{
    trial = (struct trial){.seed = seed, .generator = {.seed = &trial.seed, .vector_size = 16}};
    if (__builtin_cpu_supports("avx"))
        trial.generator.vector_size = __builtin_cpu_supports("avx512f") ? 64 : 32;
    rig_init(&trial.rig, (struct arena_options){.size = ARENA_SIZE, .clock_source = source});
    trial.ring = rig_ring(&trial.rig);
    ring_relieve(trial.ring);

    trial.data = map_pages(2 * PAGE_SIZE, PROT_READ | PROT_WRITE);
    assert_int_equal(mprotect(trial.data + PAGE_SIZE, PAGE_SIZE, PROT_NONE), 0);
    for (size_t index = 0; index < PAGE_SIZE; index++) {
        bool is_end = random_below(&trial.seed, index < PAGE_SIZE / 2 ? 60 : 6) == 0;
        trial.data[index] = is_end ? 0 : "aaaa\x01\x80\xff"[random_below(&trial.seed, 7)];
    }
    choose_words(&trial.generator.words);
    fill_watch_table();

    trial.stack = map_pages(STACK_SIZE, PROT_READ | PROT_WRITE);
    trial.signal_stack = map_pages(1 << 18, PROT_READ | PROT_WRITE);
    assert_int_equal(sigaltstack(&(stack_t){trial.signal_stack, 0, 1 << 18}, NULL), 0);
    handle_signal(SIGTRAP, on_signal);
    handle_signal(SIGSEGV, on_signal);
    handle_signal(SIGBUS, on_signal);
    handle_signal(SIGILL, on_signal);
}

static void trial_deinit(void)
{
    assert_int_equal(trial.steps_wrong, 0);
    ring_destroy(trial.ring);
    rig_deinit(&trial.rig);
    watch_table_deinit(&trial.watch_table);
    ARRAY_FREE(&trial.generator.words);
    ARRAY_FREE(&trial.generator.steps);
}

static void choose_probe(void)
{
    static const struct probe_range own_ranges[] = {{2, 4}, {6, 7}};
    static const enum probe_kind kinds[] = {PROBE_ENTRY,  PROBE_ENTRY, PROBE_RETURN,     PROBE_MARK,
                                            PROBE_ESCAPE, PROBE_STOP,  PROBE_RETURN_SITE};
    struct generator *generator = &trial.generator;
    enum probe_kind kind = kinds[below(generator, COUNT_OF(kinds))];
    generator->steps.count = 0;
    generator->may_fail = false;
    add_emissions(generator, below(generator, 3));
    size_t values = generator->steps.count;
    generator->may_fail = true;
    if (kind == PROBE_STOP || below(generator, 6) == 0)
        add_expression(generator, 2);
    size_t condition = generator->steps.count;
    if (kind == PROBE_ESCAPE && below(generator, 4))
        add_expression(generator, below(generator, 2));
    size_t target = add(generator, STEP_DROP, 0, 0);

    const struct step *steps = generator->steps.items;
    trial.probe = (struct probe){
        .kind = kind,
        .event = (uint32_t)random_next(&trial.seed),
        .values = {steps, values},
        .condition = {steps + values, condition - values},
        .target = {steps + condition, target - condition},
        .own_ranges = own_ranges,
        .own_range_count = below(generator, 3),
    };
}

static void fill_with_words(void *bytes, size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(uint64_t))
        memcpy((char *)bytes + offset, &(uint64_t){random_word(&trial.generator)}, 8);
}

static void choose_machine(uint64_t flags)
{
    static const int some_errno = -7;
    struct snapshot *before = &trial.before;
    struct user_regs_struct *registers = &before->registers;
    fill_with_words(registers, sizeof(*registers));
    fill_with_words(before->vectors, sizeof(before->vectors));
    fill_with_words(trial.stack + STACK_SIZE / 2 - 256, 768);
    before->x87[0] = (long double)random_next(&trial.seed) / 3;
    before->x87[1] = -(long double)random_next(&trial.seed) / 7;
    registers->rip = (uintptr_t)trial.rig.code;
    registers->rsp = (uintptr_t)trial.stack + STACK_SIZE / 2;
    registers->eflags = flags | (random_next(&trial.seed) & ARITHMETIC_FLAGS);
    __asm__("mov %%cs, %0; mov %%ss, %1" : "=r"(registers->cs), "=r"(registers->ss));

    before->machine = rig_machine(&trial.rig);
    if (random_below(&trial.seed, 4))
        before->machine.errno_offset =
            (int64_t)((uintptr_t)&some_errno - (uintptr_t)__builtin_thread_pointer());
    ring_set_errno_offset(trial.ring, before->machine.errno_offset);
    *ring_marker(trial.ring) = ~(registers->rsp - 8 * random_below(&trial.seed, 3));
    fill_with_words(ring_remembered(trial.ring), 8 * RECIPE_REMEMBERED_WORDS);
}

/* Runs the site until it ends, faults or stops. Returns whether it ended. */
static bool execute(enum red_zone red_zone)
{
    trial.site_end = rig_load(&trial.rig, &trial.probe, red_zone);
    *(uint8_t *)pointer_to(trial.site_end) = 0x06; /* no instruction in 64-bit mode */
    trial.cursor_before = control_word(CONTROL_CURSOR);

    uint8_t live_stack[512];
    const uint8_t *live = pointer_to(trial.before.registers.rsp - (red_zone ? 128 : 0));
    memcpy(live_stack, live, sizeof(live_stack));
    if (sigsetjmp(trial.ended, true) == 0)
        become(&trial.before, trial.generator.vector_size);
    assert_memory_equal(live_stack, live, sizeof(live_stack));
    return trial.last_registers.rip == trial.site_end;
}

static struct unwound_probe expect_stop(void)
{
    struct unwound_probe unwound = {0};
    assert_true(unwinds_rightly(trial.last_registers, &unwound));
    assert_false(unwound.is_committed);
    return unwound;
}

/* Returns whether the stub needed no help. */
static bool compare_with_twin(const struct event_clock *clock)
{
    SCOPED_ARRAY struct buffer expected = {0}, found = {0};
    uint64_t marker = *ring_marker(trial.ring);
    uint64_t remembered[RECIPE_REMEMBERED_WORDS];
    memcpy(remembered, ring_remembered(trial.ring), sizeof(remembered));
    trial.before.machine.remembered = remembered;
    struct probe_thread thread = {&trial.before.machine, &marker, &trial.watch_table, 0};

    uint64_t earliest = event_clock_ticks(clock);
    bool has_ended = execute(below(&trial.generator, 2));
    enum probe_outcome outcome = probe_run(&trial.probe, &thread, &expected);
    ring_drain(trial.ring, collect, &found);
    if (!has_ended) {
        assert_int_equal(expect_stop().cause,
                         trial.last_signal == SIGTRAP ? PROBE_CAUSE_ASKED : PROBE_CAUSE_OTHER);
        assert_int_not_equal(trial.last_signal, SIGILL);
        assert_int_equal(found.count, 0);
        return outcome != PROBE_OUTCOME_DONE;
    }

    assert_true(is_as_before(trial.last_registers));
    assert_int_equal(outcome, PROBE_OUTCOME_DONE);
    assert_int_equal(*ring_marker(trial.ring), marker);
    assert_memory_equal(ring_remembered(trial.ring), remembered, sizeof(remembered));
    assert_int_equal(found.count, expected.count);
    struct raw_event event;
    if (raw_event_take(&(struct bytes){found.items, found.count}, &event)) {
        assert_in_range(event.ticks, earliest, event_clock_ticks(clock));
        assert_memory_equal(found.items + RECORD_EVENT, expected.items + RECORD_EVENT,
                            found.count - RECORD_EVENT);
    }
    return true;
}

static void run_trials(uint64_t seed, enum clock_source source, unsigned count, uint64_t flags)
{
    struct event_clock clock;
    event_clock_init(&clock, source);
    trial_init(seed, source);
    unsigned unaided = 0;
    for (unsigned index = 0; index < count; index++) {
        choose_probe();
        choose_machine(flags);
        /* As after a stride, so that the way to more room is taken too. */
        if (index % 4 == 0)
            *(uint64_t *)pointer_to(ring_gs_base(trial.ring) + CONTROL_MINUS_LIMIT) = 0;
        unaided += compare_with_twin(&clock);
    }
    assert_true(unaided > count * 2 / 3);
    assert_true(!(flags & TRAP_FLAG) || trial.steps_checked > 20 * (size_t)count);
    trial_deinit();
}

TEST(a_stub_records_what_the_tracer_would_and_changes_no_register)
{
    for (uint64_t seed = 1; seed <= 8; seed++)
        run_trials(seed, CLOCK_SOURCE_TSC, 5000, 0);
}

TEST(a_thread_is_unwound_from_every_instruction)
{
    run_trials(100, CLOCK_SOURCE_TSC, 1500, TRAP_FLAG);
}

TEST(the_same_holds_with_the_system_clock)
{
    run_trials(200, CLOCK_SOURCE_SYSTEM, 300, TRAP_FLAG);
}

/* Of like size and with few bits set, so that cancellation and ties come up. */
static uint64_t random_double(void)
{
    uint64_t *seed = &trial.seed;
    uint64_t exponent = 1000 + random_below(seed, random_below(seed, 2) ? 80 : 3);
    uint64_t fraction = random_next(seed) >> random_below(seed, 64) << random_below(seed, 64);
    uint64_t magnitude = exponent << 52 | (random_below(seed, 2) ? fraction : ~fraction) >> 12;
    return random_next(seed) << 63 | (random_below(seed, 20) ? magnitude : 0);
}

TEST(floating_point_on_integers_rounds_as_the_processor_does)
{
    struct event_clock clock;
    event_clock_init(&clock, CLOCK_SOURCE_TSC);
    trial_init(1, clock.source);
    struct generator *generator = &trial.generator;
    for (enum step_kind kind = STEP_DOUBLE_TO_FLOAT; kind <= STEP_DIVIDE; kind++) {
        add(generator, STEP_REGISTER, 0, REGISTER_RDI);
        if (kind >= STEP_ADD)
            add(generator, STEP_REGISTER, 0, REGISTER_RSI);
        add(generator, kind, 0, NUMBER_DOUBLE);
        add(generator, STEP_EMIT, 8, 0);
    }
    trial.probe.values = (struct recipe){generator->steps.items, generator->steps.count};
    for (unsigned round = 0; round < 40000; round++) {
        choose_machine(0);
        trial.before.registers.rdi = random_double();
        trial.before.registers.rsi = random_double();
        bool divides_by_zero = trial.before.registers.rsi << 1 == 0;
        assert_true(compare_with_twin(&clock) != divides_by_zero);
    }
    trial_deinit();
}

TEST(a_string_that_ends_with_its_page_costs_no_fault)
{
    struct event_clock clock;
    event_clock_init(&clock, CLOCK_SOURCE_TSC);
    trial_init(1, clock.source);
    memset(trial.data, 'x', PAGE_SIZE - 1);
    trial.data[PAGE_SIZE - 1] = 0;
    struct step pointer = STEP(REGISTER, .operand = REGISTER_RDI);
    trial.probe.values =
        RECIPE(pointer, STEP(EMIT_STRING, .size = 24), pointer,
               STEP(REGISTER, .operand = REGISTER_RSI), STEP(EMIT_COUNTED, .size = 24));
    for (unsigned left = 1; left < 40; left++) {
        choose_machine(0);
        trial.before.registers.rdi = (uintptr_t)trial.data + PAGE_SIZE - left;
        trial.before.registers.rsi = left;
        assert_true(compare_with_twin(&clock));
    }
    trial_deinit();
}

TEST(a_stack_with_no_room_for_the_stub_is_unwound)
{
    trial_init(1, CLOCK_SOURCE_TSC);
    assert_int_equal(mprotect(trial.stack, PAGE_SIZE, PROT_NONE), 0);
    for (unsigned room = 0; room < 88; room += 8) {
        choose_machine(0);
        trial.before.registers.rsp = (uintptr_t)trial.stack + PAGE_SIZE + room;
        assert_false(execute(RED_ZONE_DEAD));
        assert_int_equal(expect_stop().cause, PROBE_CAUSE_OTHER);
    }
    trial_deinit();
}

TEST(a_thread_that_disabled_rdtsc_faults_once_and_then_stops_instead)
{
    trial_init(1, CLOCK_SOURCE_TSC);
    choose_machine(0);
    assert_true(execute(RED_ZONE_DEAD));
    assert_int_equal(prctl(PR_SET_TSC, PR_TSC_SIGSEGV), 0);
    execute(RED_ZONE_DEAD);
    enum probe_cause first = expect_stop().cause;
    ring_bypass(trial.ring);
    execute(RED_ZONE_DEAD);
    assert_int_equal(prctl(PR_SET_TSC, PR_TSC_ENABLE), 0);
    assert_int_equal(first, PROBE_CAUSE_CLOCK);
    assert_int_equal(expect_stop().cause, PROBE_CAUSE_FULL_RING);
    trial_deinit();
}

TEST(a_malformed_recipe_is_left_to_the_tracer)
{
    const struct recipe recipes[] = {
        RECIPE(STEP(EMIT, .size = 8)),
        RECIPE(STEP(SKIP, .operand = 5)),
        RECIPE(STEP(TRY, .operand = -1)),
        RECIPE(STEP(CONSTANT), STEP(PICK, .operand = 1)),
        RECIPE(STEP(CONTEXT), STEP(EMIT, .size = 8)),
        RECIPE(STEP(CONSTANT, .operand = 1), STEP(REPEAT, .operand = 9)),
    };
    trial_init(1, CLOCK_SOURCE_TSC);
    for (size_t index = 0; index < COUNT_OF(recipes); index++) {
        trial.probe.values = recipes[index];
        choose_machine(0);
        assert_false(execute(RED_ZONE_DEAD));
        assert_int_equal(expect_stop().cause, PROBE_CAUSE_ASKED);
        assert_false(recipe_run(recipes[index], &trial.before.machine, NULL, NULL));
    }
    trial_deinit();
}

RUN_TESTS(cmocka_unit_test(a_stub_records_what_the_tracer_would_and_changes_no_register),
          cmocka_unit_test(a_thread_is_unwound_from_every_instruction),
          cmocka_unit_test(the_same_holds_with_the_system_clock),
          cmocka_unit_test(floating_point_on_integers_rounds_as_the_processor_does),
          cmocka_unit_test(a_string_that_ends_with_its_page_costs_no_fault),
          cmocka_unit_test(a_stack_with_no_room_for_the_stub_is_unwound),
          cmocka_unit_test(a_thread_that_disabled_rdtsc_faults_once_and_then_stops_instead),
          cmocka_unit_test(a_malformed_recipe_is_left_to_the_tracer))
