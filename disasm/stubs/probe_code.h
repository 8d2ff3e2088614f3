/*
 * Probe code: the machine code that runs probes, and the way back out of it.
 *
 * Where a probe stands there is only a *site* of 10 or 15 bytes, which calls a *routine*. Probes
 * that differ only in their event share a routine. Control enters a site at its first byte and
 * leaves by its end, with every register and flag as it was; only the dead stack changes.
 *
 * The code needs nothing but a GS base that points at a control block, and is the same for every
 * clock and every process.
 */
#pragma once

#include "disasm/probe.h"
#include "disasm/stubs/assembler.h"

#include <sys/user.h>

/* The sites and routines in one assembler. */
struct probe_code;

/* Whether the program may keep data in the 128 bytes below rsp. */
enum red_zone {
    /* On entry, at a `ret`, at a call or a tail call, and anywhere in Go, whose stacks are tight.
     */
    RED_ZONE_DEAD,
    RED_ZONE_LIVE,
};

struct probe_code *probe_code_create(void);
void probe_code_destroy(struct probe_code *code);

/*
 * Appends the site of `probe`, which must outlive `code`. The probe sees the registers as they are
 * there, so a PROBE_ON_BRANCH goes after the push of a return address. A PROBE_LOOP has no code.
 */
void probe_code_add(struct probe_code *code, struct assembler *assembler, const struct probe *probe,
                    enum red_zone red_zone);

/* Appends the routines. Call it once, after the last site and behind an unconditional branch. */
void probe_code_finish(struct probe_code *code, struct assembler *assembler);

/* What the instruction at which a thread stopped has to say about why. */
enum probe_cause {
    /* Nothing: a signal or an interrupt. A fault here is ours, from a bad pointer or a full stack.
     */
    PROBE_CAUSE_OTHER,
    /* It follows our int3 for a full ring: see `ring_relieve`. */
    PROBE_CAUSE_FULL_RING,
    /* It follows our int3 for what only the tracer can do: a PROBE_STOP, a watch-table miss. */
    PROBE_CAUSE_ASKED,
    /* It is `rdtsc`. A fault here means that the thread has disabled that: see `ring_bypass`. */
    PROBE_CAUSE_CLOCK,
};

struct unwound_probe {
    const struct probe *probe;
    enum probe_cause cause;
    /* The probe has had its effect. If not, it has had none, and `probe_run` is to run it. */
    bool is_committed;
    /* Either way, the thread goes on at this address: the end of the site. */
    uint64_t resume_address;
};

/*
 * Takes a thread that stopped anywhere in a site or a routine back to the first byte of the site,
 * by changing `registers`. Pass rip as the kernel reports it, which is one past an int3. `address`
 * is where the assembler's first byte lies, and only `read_memory` of `machine` is used.
 *
 * False, with nothing changed, if rip is not in probe code or the thread's stack is not readable.
 */
MUST_CHECK bool probe_code_unwind(const struct probe_code *code, uint64_t address,
                                  const struct machine *machine, struct user_regs_struct *registers,
                                  struct unwound_probe *unwound);

/* Whether the byte at `offset` in the assembler belongs to a site or a routine. */
bool probe_code_contains(const struct probe_code *code, uint64_t offset);
