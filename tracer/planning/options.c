#include "tracer/planning/options.h"

static const struct option_row rows[] = {
    {"probe", 'P', OPTION_STRINGS(struct probe_options, probe, "PATTERN"),
     "probe only these functions, and no other library calls"},
    {"unprobe", 'U', OPTION_STRINGS(struct probe_options, unprobe, "PATTERN"),
     "leave these functions alone"},
    {"module", 'm', OPTION_STRINGS(struct probe_options, modules, "GLOB"),
     "treat these modules as own code too"},
    {"no-libcalls", 0, OPTION_FLAG(struct probe_options, no_library_calls),
     "leave out calls into system libraries"},
    {"inline", 0, OPTION_FLAG(struct probe_options, marks_inlined),
     "also mark where inlined functions begin"},
    {"unnamed", 0, OPTION_FLAG(struct probe_options, probes_unnamed),
     "also probe functions that have no symbol, as module+0xOFFSET"},
    {"engine", 0, OPTION_CHOICE(struct probe_options, engine, "auto|trap", ENGINE_AUTO),
     "auto upgrades breakpoints to jumps; trap keeps every probe an int3"},
    {"debug-dir", 0, OPTION_STRINGS(struct probe_options, debug_directories, "DIR"),
     "where else to seek separate debug files"},
};

const struct option_group probe_option_group = {
    OPTION_GROUP("What gets probed", struct probe_options, rows),
    .notes = "By default calltap probes your own code: the executable, any library from outside "
             "the system's library folders, and the calls that these make into system libraries.\n"
             "\n"
             "PATTERN is GLOB[@MODULE-GLOB]. It matches a source name or a linkage name. A plain "
             "name is sought in every module; one with a wildcard and no module, in own code.",
};
