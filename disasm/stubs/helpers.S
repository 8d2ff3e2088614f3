/*
 * The helpers: code that every plan's routines share. It is data here, and runs only as a copy.
 *
 * A helper is called with the wide frame saved (routine.h), so it may change the flags, rax, rcx,
 * rdx, rsi, rdi, r10 and r11. It never moves rsp, calls or commits anything, so a thread can be
 * unwound from any of its instructions. The table at the end is `stub_helpers` of helpers.h.
 */
#include "disasm/stubs/layout.h"

#include <asm/unistd.h>

#define PAGE_SIZE 4096
#define CLOCK_MONOTONIC_RAW 4
#define FUTEX_WAIT 0
/* As in recipe.h. */
#define LOWEST_ADDRESS 4096
#define ADDRESS_BITS 56
#define RUN_CUT 0x4000
#define RUN_UNREADABLE 0x8000

    .intel_syntax noprefix

    /* Sets the zero flag if a recipe may read there. */
    .macro test_address address
    lea r11, [\address - LOWEST_ADDRESS]
    shr r11, ADDRESS_BITS
    .endm

    .macro tsc_to_rax
    rdtsc
    shl rdx, 32
    or rax, rdx
    .endm

    .section .note.GNU-stack, "", @progbits
    .section .rodata
    .balign 64
    .globl stub_helper_code
stub_helper_code:
.Lstart:

/*
 * Finds room for a record of up to rcx bytes, and stores its time. Returns the record in rcx, or 0
 * if there is to be none. The cursor never catches up with the tail, so equal means empty.
 */
.Lreserve:
    mov rax, gs:[CONTROL_LIVENESS]
    test dword ptr [rax], LIVENESS_DEAD
    jnz .Lno_room
    mov qword ptr gs:[CONTROL_MINUS_LIMIT], 0
    inc qword ptr gs:[CONTROL_DOORBELL]
    mov rdi, gs:[CONTROL_CURSOR]
    mov rsi, gs:[CONTROL_TAIL]

    /* Dropping goes on until the ring is empty, so the reader knows that the gap is at its tail. */
    mov rax, gs:[CONTROL_DROPPED]
    cmp rax, gs:[CONTROL_DROPPED_BEFORE]
    je 1f
    cmp rsi, rdi
    jne .Lno_room
    mov gs:[CONTROL_DROPPED_BEFORE], rax

1:  cmp rsi, rdi
    ja .Lbehind_tail
    mov rdx, gs:[CONTROL_RING_END]
    lea rax, [rdi + rcx]
    cmp rax, rdx
    jb .Lhas_room
    mov rdx, gs:[CONTROL_RING_START]
    lea rax, [rdx + rcx]
    cmp rax, rsi
    jae .Lfull
    mov gs:[CONTROL_WRAPPED_AT], rdi
    mov gs:[CONTROL_CURSOR], rdx
    mov rdi, rdx
.Lbehind_tail:
    mov rdx, rsi
    lea rax, [rdi + rcx]
    cmp rax, rdx
    jae .Lfull

    /* `rdpid` and `rdtscp` would also give the core, but fault on some processors. */
.Lhas_room:
    mov r11d, CORE_SEGMENT
    lsl r11d, r11d
    mov gs:[CONTROL_CORE], r11
    test byte ptr gs:[CONTROL_MODE], MODE_SYSTEM_CLOCK
    jnz .Lsystem_clock
    add rax, RING_STRIDE
    cmp rdx, rax
    cmova rdx, rax
    neg rdx
    mov gs:[CONTROL_MINUS_LIMIT], rdx
.Lclock:
    rdtsc
    mov [rdi + RECORD_TICKS], eax
    mov [rdi + RECORD_TICKS + 4], edx
    mov rcx, rdi
    ret

    /* The limit stays at 0, so every event comes this way. The record lends its first 16 bytes. */
.Lsystem_clock:
    mov rsi, rdi
    mov edi, CLOCK_MONOTONIC_RAW
    mov eax, __NR_clock_gettime
    syscall
    imul rax, qword ptr [rsi], 1000000000
    add rax, [rsi + 8]
    mov [rsi + RECORD_TICKS], rax
    mov rcx, rsi
    ret

    /* An empty ring that is too small has to grow, and only a stop can bring that about. */
.Lfull:
    cmp rsi, rdi
    je 1f
    test byte ptr gs:[CONTROL_MODE], MODE_DROP
    jnz .Lno_room
    test byte ptr gs:[CONTROL_MODE], MODE_SYSTEM_CLOCK
    jnz 1f
    tsc_to_rax
    mov gs:[CONTROL_FULL_SINCE], rax
    test byte ptr gs:[CONTROL_MODE], MODE_SLEEP
    jnz .Lsleep
1:  int3
.Lstopped:
    nop
.Lno_room:
    xor ecx, ecx
    ret

    /* As with a gap, it waits for an empty ring, so that the reader knows where the time went. */
.Lsleep:
    mov gs:[CONTROL_WANTED], rcx
1:  mov eax, 1
    xchg rax, gs:[CONTROL_IS_ASLEEP]
    mov rax, gs:[CONTROL_TAIL]
    cmp rax, gs:[CONTROL_CURSOR]
    je 2f
    mov rdi, gs:[CONTROL_SELF]
    add rdi, CONTROL_IS_ASLEEP
    mov esi, FUTEX_WAIT
    mov edx, 1
    lea r10, [rip + .Llongest_sleep]
    mov eax, __NR_futex
    syscall
    mov rax, gs:[CONTROL_LIVENESS]
    test dword ptr [rax], LIVENESS_DEAD
    jz 1b
    jmp .Lno_room
2:  tsc_to_rax
    sub rax, gs:[CONTROL_FULL_SINCE]
    add gs:[CONTROL_SLEPT], rax
    mov rcx, gs:[CONTROL_WANTED]
    jmp .Lreserve

/* Looks for the word rax, or rax with its lowest bit changed. Returns what it finds, or 0. */
.Lfind_watched:
    mov rcx, gs:[CONTROL_WATCH_TABLE]
    jrcxz 3f
    mov rsi, rcx
    and rsi, ~WATCH_SHIFT_MASK
    mov r11, rax
    shr r11, 1
    movabs rdx, WATCH_MULTIPLIER
    imul rdx, r11
    shr rdx, cl
1:  mov rax, [rsi + 8 * rdx]
    test rax, rax
    jz 2f
    mov rdi, rax
    shr rdi, 1
    cmp rdi, r11
    je 2f
    inc rdx
    shl rdx, cl
    shr rdx, cl
    jmp 1b
2:  ret
3:  xor eax, eax
    ret

/*
 * Writes the run of at most ecx bytes for the C string at rsi to rdi, and moves rdi past it. It
 * goes a word at a time, but by bytes where a word would reach into a page that may not be there.
 */
    .balign 32, 0xcc
.Lcopy_string:
    xor edx, edx
    test_address rsi
    jnz 6f
1:  lea eax, [rsi + rdx]
    and eax, PAGE_SIZE - 1
    cmp eax, PAGE_SIZE - 8
    ja 5f
    mov rax, [rsi + rdx]
    mov [rdi + rdx + 2], rax
    mov r11, rax
    sub rax, [rip + .Llow_bits]
    not r11
    and rax, r11
    and rax, [rip + .Lhigh_bits]
    jnz 4f
    add edx, 8
2:  cmp edx, ecx
    jbe 1b
3:  lea edx, [rcx + RUN_CUT]
    mov [rdi], dx
    lea rdi, [rdi + rcx + 2]
    ret
    /* This is tzcnt where there is one, which AMD runs faster. */
4:  rep bsf rax, rax
    shr eax, 3
    add edx, eax
    cmp edx, ecx
    ja 3b
.Lstring_ends:
    mov [rdi], dx
    lea rdi, [rdi + rdx + 2]
    ret
5:  movzx eax, byte ptr [rsi + rdx]
    test eax, eax
    jz .Lstring_ends
    mov [rdi + rdx + 2], al
    inc edx
    jmp 2b
6:  mov word ptr [rdi], RUN_UNREADABLE
    add rdi, 2
    ret

/* The same for the rax bytes at rsi. */
.Lcopy_counted:
    lea edx, [rcx + RUN_CUT]
    cmp rax, rcx
    cmovbe ecx, eax
    cmovbe edx, eax
    test_address rsi
    jz 1f
    jrcxz 1f
    xor ecx, ecx
    mov edx, RUN_UNREADABLE
1:  mov [rdi], dx
    add rdi, 2

/* Copies ecx bytes from rsi to rdi, and moves rdi past them. */
.Lcopy_bytes:
    xor edx, edx
    cmp ecx, 8
    jb 2f
    sub ecx, 8
1:  mov rax, [rsi + rdx]
    mov [rdi + rdx], rax
    add edx, 8
    cmp edx, ecx
    jb 1b
    mov rax, [rsi + rcx]
    mov [rdi + rcx], rax
    lea rdi, [rdi + rcx + 8]
    ret
2:  test ecx, ecx
    jz 4f
    mov eax, esi
    and eax, PAGE_SIZE - 1
    cmp eax, PAGE_SIZE - 8
    ja 3f
    mov rax, [rsi]
    mov [rdi], rax
    add rdi, rcx
    ret
3:  movzx eax, byte ptr [rsi + rdx]
    mov [rdi + rdx], al
    inc edx
    cmp edx, ecx
    jb 3b
    add rdi, rcx
4:  ret

#include "disasm/stubs/floating_point.inc"

    .balign 8, 0xcc
.Llow_bits:
    .quad 0x0101010101010101
.Lhigh_bits:
    .quad 0x8080808080808080
    /* A timespec. Nobody wakes a sleeper whose tracer has died. */
.Llongest_sleep:
    .quad 0, 20000000
.Lend:

    .globl stub_helpers
stub_helpers:
    .irp label, reserve, find_watched, copy_string, copy_counted, copy_bytes, order_doubles
    .long .L\label - .Lstart
    .endr
    .irp label, float_to_double, double_to_float, signed_to_double, double_to_signed
    .long .L\label - .Lstart
    .endr
    .irp label, add, subtract, multiply, divide, clock, stopped, end
    .long .L\label - .Lstart
    .endr
