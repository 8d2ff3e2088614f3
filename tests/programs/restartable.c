/*
 * A function whose last instruction before `ret` commits a restartable sequence. Exits with 0 if
 * that instruction is still where the sequence's descriptor says.
 */
#include <linux/rseq.h>
#include <string.h>

void commit(long *counter);
extern const struct rseq_cs commit_descriptor;

asm(".text; .globl commit; .type commit, @function; commit: .cfi_startproc;"
    "lea commit_descriptor(%rip), %rax;"
    "1: mov (%rdi), %rax; add $1, %rax; mov %rax, (%rdi);"
    "2: ret; .cfi_endproc; .size commit, . - commit; ud2;"
    ".section __rseq_cs, \"aw\"; .balign 32;"
    "commit_descriptor: .long 0, 0; .quad 1b, 2b - 1b, commit; .text");

int main(void)
{
    static const char sequence[] = "\x48\x8b\x07\x48\x83\xc0\x01\x48\x89\x07";
    long counter = 0;
    commit(&counter);
    const char *start;
    memcpy(&start, &commit_descriptor.start_ip, sizeof(start));
    return counter != 1 || memcmp(start, sequence, strlen(sequence)) != 0;
}
