/* The judge is the processor: a child is stepped over each instruction that is emulated. */
#include "disasm/emulate.h"
#include "tests/unit/unit.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ARITHMETIC_FLAGS = 0x8d5,
    FLAG_AUXILIARY = 0x10,
    PAGE = 4096,
    DATA_SIZE = 512,
};

/* Shared with the child: a page of code, then its data. The emulator works on a copy of that. */
struct bench {
    pid_t child;
    uint8_t *code, *data;
    uint8_t copy[DATA_SIZE];
    struct user_regs_struct first_registers;
};

static uint8_t *copied(struct bench *bench, uint64_t address, size_t size)
{
    uint64_t offset = address - (uint64_t)bench->data;
    return offset <= DATA_SIZE - size ? bench->copy + offset : NULL;
}

static bool read_copy(void *bench, uint64_t address, void *out, size_t size)
{
    return copied(bench, address, size) && memcpy(out, copied(bench, address, size), size);
}

static bool write_copy(void *bench, uint64_t address, const void *bytes, size_t size)
{
    return copied(bench, address, size) && memcpy(copied(bench, address, size), bytes, size);
}

static void bench_init(struct bench *bench)
{
    bench->code =
        mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(bench->code, MAP_FAILED);
    bench->data = bench->code + PAGE;
    bench->child = fork();
    if (bench->child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        _exit(raise(SIGSTOP));
    }
    assert_int_equal(waitpid(bench->child, NULL, 0), bench->child);
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, bench->child, NULL, PTRACE_O_EXITKILL), 0);
    assert_int_equal(ptrace(PTRACE_GETREGS, bench->child, NULL, &bench->first_registers), 0);
    bench->first_registers.orig_rax = -1;
}

/* Pointers into the data, and numbers at the edges where flags change. */
static uint64_t random_word(uint64_t *seed, const struct bench *bench)
{
    switch (random_below(seed, 5)) {
    case 0:
        return random_below(seed, 3) - 1;
    case 1:
        return (1ULL << (random_below(seed, 2) ? 31 : 63)) - random_below(seed, 2);
    case 2:
        return random_next(seed);
    default:
        return (uint64_t)bench->data + DATA_SIZE / 2 + random_below(seed, 64);
    }
}

static struct user_regs_struct random_state(uint64_t *seed, struct bench *bench)
{
    struct user_regs_struct state = bench->first_registers;
    unsigned long long *const general[] = {
        &state.rax, &state.rbx, &state.rcx, &state.rdx, &state.rsi,
        &state.rdi, &state.rbp, &state.r8,  &state.r9,  &state.r10,
        &state.r11, &state.r12, &state.r13, &state.r14, &state.r15,
    };
    for (size_t i = 0; i < COUNT_OF(general); i++)
        *general[i] = random_word(seed, bench);
    state.rsp = (uint64_t)bench->data + DATA_SIZE / 2;
    state.rip = (uint64_t)bench->code;
    state.eflags = (state.eflags & ~ARITHMETIC_FLAGS) | (random_next(seed) & ARITHMETIC_FLAGS);
    for (size_t at = 0; at < DATA_SIZE; at += sizeof(uint64_t)) {
        uint64_t word = random_word(seed, bench);
        memcpy(bench->copy + at, &word, sizeof(word));
    }
    memcpy(bench->data, bench->copy, DATA_SIZE);
    return state;
}

static bool random_known_instruction(uint64_t *seed, uint8_t *code, struct instruction *instruction)
{
    for (size_t i = 0; i < INSTRUCTION_MAX_LENGTH; i++)
        code[i] = random_next(seed);
    if (random_below(seed, 2))
        code[0] = 0x40 | (code[0] & 15);
    return instruction_decode((struct bytes){code, INSTRUCTION_MAX_LENGTH}, (uint64_t)code,
                              instruction) &&
           emulate_knows(instruction);
}

static struct user_regs_struct step(const struct bench *bench, struct user_regs_struct state)
{
    int status;
    assert_int_equal(ptrace(PTRACE_SETREGS, bench->child, NULL, &state), 0);
    assert_int_equal(ptrace(PTRACE_SINGLESTEP, bench->child, NULL, NULL), 0);
    assert_int_equal(waitpid(bench->child, &status, 0), bench->child);
    assert_int_equal(WSTOPSIG(status), SIGTRAP);
    assert_int_equal(ptrace(PTRACE_GETREGS, bench->child, NULL, &state), 0);
    return state;
}

TEST(random_instructions_do_what_the_processor_does)
{
    struct bench bench;
    bench_init(&bench);
    uint64_t seed = 1;
    for (unsigned compared = 0; compared < 20000;) {
        struct instruction instruction;
        if (!random_known_instruction(&seed, bench.code, &instruction))
            continue;
        struct user_regs_struct before = random_state(&seed, &bench), emulated = before;
        struct processor processor = {&emulated, read_copy, write_copy, &bench};
        if (!emulate(&instruction, &processor)) {
            assert_memory_equal(&emulated, &before, sizeof(before));
            continue;
        }
        /* A branch to an address that is not canonical faults before it is taken. */
        if (emulated.rip >> 47)
            continue;

        struct user_regs_struct real = step(&bench, before);
        /* Logical operations leave the auxiliary flag undefined. */
        real.eflags &= ARITHMETIC_FLAGS & ~FLAG_AUXILIARY;
        emulated.eflags &= ARITHMETIC_FLAGS & ~FLAG_AUXILIARY;
        if (memcmp(&real, &emulated, sizeof(real)) != 0 ||
            memcmp(bench.data, bench.copy, DATA_SIZE) != 0)
            fail_msg("%02x %02x %02x %02x differs", bench.code[0], bench.code[1], bench.code[2],
                     bench.code[3]);
        compared++;
    }
    kill(bench.child, SIGKILL);
    waitpid(bench.child, NULL, 0);
}

TEST(what_needs_memory_is_left_to_the_thread_when_there_are_no_callbacks)
{
    struct user_regs_struct registers = {.rip = 0x1000, .rsp = 0x8000};
    struct processor processor = {.registers = &registers};
    struct instruction push;
    assert_true(instruction_decode((struct bytes){(const uint8_t *)"\x55", 1}, 0x1000, &push));
    assert_true(emulate_knows(&push));
    assert_false(emulate(&push, &processor));
    assert_int_equal(registers.rsp, 0x8000);
}

RUN_TESTS(cmocka_unit_test(random_instructions_do_what_the_processor_does),
          cmocka_unit_test(what_needs_memory_is_left_to_the_thread_when_there_are_no_callbacks))
