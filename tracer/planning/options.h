/* What the user asked to have probed. All zeros is the default; the strings are the caller's. */
#pragma once

#include "base/option.h"

enum engine {
    ENGINE_AUTO,
    ENGINE_TRAP,
};

struct probe_options {
    struct strings probe;             /* -P */
    struct strings unprobe;           /* -U */
    struct strings modules;           /* -m */
    struct strings debug_directories; /* --debug-dir */
    bool no_library_calls;
    bool marks_inlined;  /* --inline */
    bool probes_unnamed; /* --unnamed */
    enum engine engine;
    /* For a debug session, in which nothing is probed until a pattern is added. */
    bool starts_empty;
    /* Reads a system library's debug file even for a function with a built-in prototype. */
    bool needs_lines;
    /* Under --no-values, a lack of debug information is not worth a note. */
    bool needs_no_values;
};

extern const struct option_group probe_option_group;
