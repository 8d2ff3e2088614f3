/* Real stubs write to rings while the test reads them. */
#include "tests/unit/events/rig.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/wait.h>

/* The probe records its first argument, and as many bytes of `filler` as its second says. */
static const struct step numbered_steps[] = {
    {STEP_EMIT_REGISTER, 8, {REGISTER_RDI}},
    {STEP_REGISTER, 0, {REGISTER_RDX}},
    {STEP_REGISTER, 0, {REGISTER_RSI}},
    {STEP_EMIT_COUNTED, 10000, {0}},
};
static const struct probe numbered = {.event = 7, .values = {numbered_steps, 4}};
static const struct probe lean = {.event = 7, .values = {numbered_steps, 1}};
static const uint8_t filler[10000];

struct tracer {
    struct rig rig;
    struct ring *ring;
    /* Held while the ring is read, as a stopped thread's tracer reads it too. */
    pthread_mutex_t lock;
    bool is_finished;
    /* The number that the next event must have. */
    uint64_t next;
    uint64_t lost, gaps, stops, faults, slept;
    /* The number of the event that came after the last sleep. */
    uint64_t woke_at;
};

/* A signal handler has no other way to it. */
static struct tracer tracer;

static size_t filler_size(uint64_t number)
{
    return number % 5000 == 0 ? sizeof(filler) : number % 23;
}

static void fire(uint64_t number, const void *bytes)
{
    ((void (*)(uint64_t, size_t, const void *))tracer.rig.code)(number, filler_size(number), bytes);
}

static void check_batch(void *context, const struct ring_batch *batch)
{
    (void)context;
    tracer.lost += batch->lost;
    tracer.gaps += batch->lost != 0;
    tracer.next += batch->lost;
    tracer.slept += batch->slept;
    tracer.woke_at = batch->slept ? tracer.next : tracer.woke_at;

    struct bytes records = batch->records;
    for (struct raw_event event; raw_event_take(&records, &event); tracer.next++) {
        size_t size = event.payload.size;
        tracer.faults += event.event != 7 || size < 8 ||
                         memcmp(event.payload.data, &tracer.next, 8) != 0 ||
                         (size != 8 && size != 8 + RUN_HEAD_SIZE + filler_size(tracer.next));
    }
    tracer.faults += batch->is_damaged || records.size != 0;
}

static void drain(void)
{
    pthread_mutex_lock(&tracer.lock);
    ring_drain(tracer.ring, check_batch, NULL);
    pthread_mutex_unlock(&tracer.lock);
}

/* What the tracer does at a stop. A signal's frame spares the red zone, and so the stub's. */
static void on_stop(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)info;
    struct snapshot stopped = {rig_machine(&tracer.rig), .registers = registers_of(context)};
    struct unwound_probe unwound;
    if (!probe_code_unwind(tracer.rig.probe_code, (uintptr_t)tracer.rig.code, &stopped.machine,
                           &stopped.registers, &unwound) ||
        unwound.cause != PROBE_CAUSE_FULL_RING || unwound.is_committed)
        abort();

    SCOPED_ARRAY struct buffer records = {0};
    pthread_mutex_lock(&tracer.lock);
    tracer.stops++;
    ring_drain(tracer.ring, check_batch, NULL);
    ring_relieve(tracer.ring);
    probe_run(unwound.probe,
              &(struct probe_thread){&stopped.machine, ring_marker(tracer.ring), NULL, 0},
              &records);
    check_batch(NULL, &(struct ring_batch){.records = {records.items, records.count}});
    pthread_mutex_unlock(&tracer.lock);

    stopped.registers.rip = unwound.resume_address;
    for (unsigned number = 0; number <= REGISTER_RIP; number++)
        *context_register(context, number) = (greg_t)*general_register(&stopped.registers, number);
}

static void tracer_init(const struct probe *probe, size_t size, enum on_full on_full)
{
    tracer = (struct tracer){.lock = PTHREAD_MUTEX_INITIALIZER};
    rig_init(&tracer.rig, (struct arena_options){.size = size, .on_full = on_full});
    rig_load(&tracer.rig, probe, RED_ZONE_DEAD);
    tracer.ring = rig_ring(&tracer.rig);
    handle_signal(SIGTRAP, on_stop);
}

static void tracer_deinit(void)
{
    assert_int_equal(tracer.faults, 0);
    ring_destroy(tracer.ring);
    rig_deinit(&tracer.rig);
}

/* Now keeps up and now falls behind. */
static void *read_fitfully(void *unused)
{
    for (uint64_t seed = 1; !__atomic_load_n(&tracer.is_finished, __ATOMIC_ACQUIRE);) {
        drain();
        if (random_below(&seed, 200) == 0)
            usleep(500);
    }
    return unused;
}

static void fire_beside_reader(uint64_t count)
{
    pthread_t reader;
    assert_int_equal(pthread_create(&reader, NULL, read_fitfully, NULL), 0);
    for (uint64_t number = 0; number < count; number++)
        fire(number, filler);
    __atomic_store_n(&tracer.is_finished, true, __ATOMIC_RELEASE);
    assert_int_equal(pthread_join(reader, NULL), 0);
    drain();
    assert_int_equal(tracer.next, count);
}

TEST(a_waiting_thread_loses_nothing)
{
    const struct probe *const probes[] = {&lean, &numbered};
    const size_t sizes[] = {ARENA_SMALLEST_SIZE, ARENA_SIZE};
    for (unsigned index = 0; index < 4; index++) {
        tracer_init(probes[index / 2], sizes[index % 2], ON_FULL_WAIT);
        fire_beside_reader(2000000);
        assert_int_equal(tracer.lost, 0);
        tracer_deinit();
    }
}

static void let_sleep(void)
{
    ring_relieve(tracer.ring);
    ring_relieve(tracer.ring);
    ring_let_sleep(tracer.ring);
}

TEST(a_sleeping_thread_loses_nothing)
{
    tracer_init(&numbered, ARENA_SMALLEST_SIZE, ON_FULL_WAIT);
    let_sleep();
    fire_beside_reader(4000000);
    assert_int_equal(tracer.lost, 0);
    tracer_deinit();
}

static void *fire_past_a_ringful(void *count)
{
    for (uint64_t number = 0; number < (uintptr_t)count; number++)
        fire(number, filler);
    return NULL;
}

static pthread_t start_sleeper(uint64_t count)
{
    pthread_t thread;
    const uint64_t *is_asleep = pointer_to(ring_gs_base(tracer.ring) + CONTROL_IS_ASLEEP);
    let_sleep();
    assert_int_equal(pthread_create(&thread, NULL, fire_past_a_ringful, pointer_to(count)), 0);
    for (int tries = 0; !__atomic_load_n(is_asleep, __ATOMIC_ACQUIRE); tries++) {
        assert_true(tries < 30000);
        usleep(1000);
    }
    return thread;
}

TEST(a_sleep_is_reported_where_it_happened)
{
    struct event_clock clock;
    event_clock_init(&clock, CLOCK_SOURCE_TSC);
    tracer_init(&lean, ARENA_SMALLEST_SIZE, ON_FULL_WAIT);
    pthread_t thread = start_sleeper(15000);
    uint64_t full_since = ring_full_since(tracer.ring);
    uint64_t before_waking = event_clock_ticks(&clock);
    drain();
    uint64_t ringful = tracer.next;
    assert_int_equal(pthread_join(thread, NULL), 0);
    drain();
    assert_int_equal(tracer.woke_at, ringful);
    assert_in_range(full_since, clock.origin, before_waking);
    assert_in_range(full_since + tracer.slept, before_waking, event_clock_ticks(&clock));
    tracer_deinit();
}

TEST(a_thread_that_has_slept_stops_once_more_for_a_larger_ring)
{
    tracer_init(&lean, ARENA_SIZE, ON_FULL_WAIT);
    pthread_t thread = start_sleeper(50000);
    drain();
    assert_int_equal(pthread_join(thread, NULL), 0);
    drain();
    assert_int_equal(tracer.stops, 0);
    for (uint64_t number = 50000; number < 200000; number++)
        fire(number, filler);
    assert_int_equal(tracer.stops, 1);
    tracer_deinit();
}

TEST(after_a_quiet_spell_a_full_ring_stops_its_thread_again)
{
    tracer_init(&lean, ARENA_SMALLEST_SIZE, ON_FULL_WAIT);
    let_sleep();
    usleep(20000);
    drain();
    fire_past_a_ringful(pointer_to(15000));
    assert_int_equal(tracer.stops, 1);
    tracer_deinit();
}

TEST(a_sleeper_goes_on_when_the_tracer_is_gone)
{
    tracer_init(&lean, ARENA_SMALLEST_SIZE, ON_FULL_WAIT);
    pthread_t thread = start_sleeper(15000);
    ring_destroy(tracer.ring);
    arena_destroy(tracer.rig.arena);
    tracer.ring = NULL;
    tracer.rig.arena = NULL;
    assert_int_equal(pthread_join(thread, NULL), 0);
    assert_int_equal(tracer.stops, 0);
    tracer_deinit();
}

TEST(drops_are_counted_and_marked_where_they_happened)
{
    const struct probe *const probes[] = {&lean, &numbered};
    for (unsigned index = 0; index < 2; index++) {
        tracer_init(probes[index], ARENA_SMALLEST_SIZE, ON_FULL_DROP);
        fire_beside_reader(4000000);
        assert_true(tracer.stops <= 1);
        tracer_deinit();
    }
}

TEST(a_thread_that_nobody_reads_stops_once_and_then_drops)
{
    tracer_init(&lean, ARENA_SIZE, ON_FULL_DROP);
    for (uint64_t number = 0; number < 1200000; number++) {
        fire(number, filler);
        if (number % 400000 == 399999)
            drain();
    }
    assert_int_equal(tracer.stops, 1);
    assert_int_equal(tracer.gaps, 3);
    assert_in_range(tracer.lost, 600000, 800000);
    assert_int_equal(tracer.next, 1200000);
    tracer_deinit();
}

TEST(a_ring_ripens_by_strides_and_not_by_events)
{
    tracer_init(&lean, ARENA_SIZE, ON_FULL_WAIT);
    ring_relieve(tracer.ring);
    unsigned ripenings = 0;
    for (uint64_t number = 0; number < 100 * RING_STRIDE / (RECORD_PAYLOAD + 8); number++) {
        fire(number, filler);
        if (ring_is_ripe(tracer.ring)) {
            ripenings++;
            drain();
        }
    }
    assert_in_range(ripenings, 100, 140);
    assert_int_equal(tracer.stops, 0);
    tracer_deinit();
}

TEST(activity_tells_once_of_the_threads_core_and_of_a_full_ring)
{
    cpu_set_t given, only;
    assert_int_equal(sched_getaffinity(0, sizeof(given), &given), 0);
    tracer_init(&lean, ARENA_SIZE, ON_FULL_WAIT);
    uint64_t number = 0;
    for (int core = 0; core < CPU_SETSIZE; core++) {
        CPU_ZERO(&only);
        CPU_SET(core, &only);
        if (!CPU_ISSET(core, &given) || sched_setaffinity(0, sizeof(only), &only) != 0)
            continue;
        for (size_t size = 0; size < 2 * (size_t)RING_STRIDE; size += RECORD_PAYLOAD)
            fire(number++, filler);
        drain();

        struct ring_activity activity = ring_take_activity(tracer.ring);
        assert_int_equal(activity.core, core);
        assert_false(activity.was_full);
        assert_int_equal(ring_take_activity(tracer.ring).core, -1);
    }

    while (tracer.stops < 5)
        fire(number++, filler);
    assert_true(ring_take_activity(tracer.ring).was_full);
    assert_false(ring_take_activity(tracer.ring).was_full);
    assert_int_equal(sched_setaffinity(0, sizeof(given), &given), 0);
    tracer_deinit();
}

static void check_bounds(void *damaged_count, const struct ring_batch *batch)
{
    *(unsigned *)damaged_count += batch->is_damaged;
    assert_true(batch->records.size <= 8192);
    struct bytes records = batch->records;
    for (struct raw_event event; raw_event_take(&records, &event);)
        assert_true(event.payload.data + event.payload.size <=
                    batch->records.data + batch->records.size);
}

TEST(garbage_is_reported_and_the_ring_works_again)
{
    tracer_init(&lean, ARENA_SIZE, ON_FULL_WAIT);
    uint64_t *control = pointer_to(ring_gs_base(tracer.ring));
    uint64_t *start = pointer_to(control[CONTROL_RING_START / 8]);
    unsigned damaged_count = 0;
    uint64_t seed = 1;
    for (unsigned round = 0; round < 100000; round++) {
        uint64_t near_ring = (uintptr_t)start + random_below(&seed, 10000) - 1000;
        control[random_below(&seed, CONTROL_SCRATCH / 8)] =
            round % 2 ? near_ring : random_next(&seed) >> random_below(&seed, 64);
        start[random_below(&seed, 1024)] = random_next(&seed) >> random_below(&seed, 64);
        ring_drain(tracer.ring, check_bounds, &damaged_count);
    }
    assert_true(damaged_count > 1000);

    memset(control, 0xff, CONTROL_SIZE);
    ring_drain(tracer.ring, check_bounds, &damaged_count);
    fire_beside_reader(10000);
    tracer_deinit();
}

static size_t resident_size(const struct rig *rig)
{
    SCOPED_FREE unsigned char *pages = memory_allocate(rig->options.size / PAGE_SIZE, 1);
    assert_int_equal(mincore(rig->shared, rig->options.size, pages), 0);
    size_t size = 0;
    for (size_t page = 0; page < rig->options.size / PAGE_SIZE; page++)
        size += (pages[page] & 1) * PAGE_SIZE;
    return size;
}

TEST(threads_that_come_and_go_use_the_same_pages)
{
    tracer_init(&lean, ARENA_SIZE, ON_FULL_WAIT);
    for (unsigned thread = 0; thread < 500; thread++) {
        for (unsigned count = 0; count < 5000; count++)
            fire(thread * 5000 + count, filler);
        drain();
        ring_destroy(tracer.ring);
        tracer.ring = rig_ring(&tracer.rig);
    }
    assert_int_equal(tracer.next, 500 * 5000);
    /* With room for huge pages, where shared memory has them. */
    assert_true(resident_size(&tracer.rig) <= 8 << 20);
    tracer_deinit();
}

TEST(a_thread_that_finds_no_ring_left_stops_for_each_event_and_the_limit_is_stated)
{
    struct error error;
    SCOPED_ARRAY ARRAY(struct ring *) others = {0};
    tracer_init(&lean, ARENA_SMALLEST_SIZE, ON_FULL_WAIT);
    for (struct ring *ring; (ring = ring_create(tracer.rig.arena, &error));) {
        ring_relieve(ring);
        ring_relieve(ring);
        ARRAY_PUSH(&others, tracer.ring);
        tracer.ring = ring;
    }
    assert_contains(error.message, "no more than 127 threads");

    use_gs_base(ring_gs_base(tracer.ring));
    for (uint64_t number = 0; number < 10; number++)
        fire(number, filler);
    assert_int_equal(tracer.stops, 10);
    assert_int_equal(tracer.next, 10);
    ARRAY_EACH(ring, &others)
        ring_destroy(*ring);
    tracer_deinit();
}

static void *fire_at_bad_memory(void *unused)
{
    for (uint64_t number = 0; number < 300000; number++)
        fire(number, pointer_to(RECIPE_LOWEST_ADDRESS));
    return unused;
}

/* Returns the GS base that a tracer had made before it was killed. */
static uint64_t outlive_tracer(int memfd, uint64_t address)
{
    uint64_t *base = mmap(NULL, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (child == 0) {
        struct error error;
        struct arena_options options = {.size = ARENA_SIZE, .address = address};
        struct lifeline *lifeline = lifeline_create(&error);
        *base = ring_gs_base(ring_create(arena_create(lifeline, memfd, options, &error), &error));
        raise(SIGKILL);
    }
    assert_int_equal(waitpid(child, NULL, 0), child);
    return *base;
}

TEST(once_the_tracer_is_killed_threads_that_share_a_ring_neither_stop_nor_fault)
{
    SCOPED_FD int memfd = memfd_create("orphaned", MFD_ALLOW_SEALING);
    void *shared = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memfd, 0);
    tracer_init(&lean, ARENA_SIZE, ON_FULL_WAIT);
    uint64_t base = outlive_tracer(memfd, (uintptr_t)shared);
    assert_int_equal(*(uint32_t *)shared, LIVENESS_DEAD);

    /* As if the tracer had died with the whole ring open to the thread. */
    uint64_t *control = pointer_to(base);
    control[CONTROL_MINUS_LIMIT / 8] = -control[CONTROL_RING_END / 8];
    use_gs_base(base);
    const struct probe *const probes[] = {&numbered, &(struct probe){.kind = PROBE_STOP},
                                          &(struct probe){.kind = PROBE_ESCAPE}, &lean};
    for (size_t index = 0; index < COUNT_OF(probes); index++) {
        pthread_t threads[4];
        rig_load(&tracer.rig, probes[index], RED_ZONE_DEAD);
        for (size_t thread = 0; thread < COUNT_OF(threads); thread++)
            assert_int_equal(pthread_create(&threads[thread], NULL, fire_at_bad_memory, NULL), 0);
        for (size_t thread = 0; thread < COUNT_OF(threads); thread++)
            assert_int_equal(pthread_join(threads[thread], NULL), 0);
    }
    assert_int_equal(tracer.stops, 0);
    assert_in_range(control[CONTROL_CURSOR / 8], control[CONTROL_RING_START / 8] + 1,
                    control[CONTROL_RING_END / 8]);
    munmap(shared, ARENA_SIZE);
    tracer_deinit();
}

TEST(the_tracee_cannot_shrink_an_arena_and_one_that_it_could_is_refused)
{
    struct error error;
    struct lifeline *lifeline = lifeline_create(&error);
    struct arena_options options = {.size = ARENA_SMALLEST_SIZE};
    SCOPED_FD int memfd = memfd_create("sealed", MFD_ALLOW_SEALING);
    struct arena *arena = arena_create(lifeline, memfd, options, &error);
    assert_non_null(arena);
    assert_int_equal(ftruncate(memfd, 0), -1);
    arena_destroy(arena);

    SCOPED_FD int unsealable = memfd_create("unsealable", 0);
    assert_null(arena_create(lifeline, unsealable, options, &error));
    assert_contains(error.message, "cannot seal");
    SCOPED_FD int other = open("/proc/self/maps", O_RDONLY);
    assert_null(arena_create(lifeline, other, options, &error));
    assert_contains(error.message, "not a memfd");
    lifeline_destroy(lifeline);
}

RUN_TESTS(
    cmocka_unit_test(a_waiting_thread_loses_nothing),
    cmocka_unit_test(a_sleeping_thread_loses_nothing),
    cmocka_unit_test(a_sleep_is_reported_where_it_happened),
    cmocka_unit_test(a_thread_that_has_slept_stops_once_more_for_a_larger_ring),
    cmocka_unit_test(after_a_quiet_spell_a_full_ring_stops_its_thread_again),
    cmocka_unit_test(a_sleeper_goes_on_when_the_tracer_is_gone),
    cmocka_unit_test(drops_are_counted_and_marked_where_they_happened),
    cmocka_unit_test(a_thread_that_nobody_reads_stops_once_and_then_drops),
    cmocka_unit_test(a_ring_ripens_by_strides_and_not_by_events),
    cmocka_unit_test(activity_tells_once_of_the_threads_core_and_of_a_full_ring),
    cmocka_unit_test(garbage_is_reported_and_the_ring_works_again),
    cmocka_unit_test(threads_that_come_and_go_use_the_same_pages),
    cmocka_unit_test(a_thread_that_finds_no_ring_left_stops_for_each_event_and_the_limit_is_stated),
    cmocka_unit_test(once_the_tracer_is_killed_threads_that_share_a_ring_neither_stop_nor_fault),
    cmocka_unit_test(the_tracee_cannot_shrink_an_arena_and_one_that_it_could_is_refused))
