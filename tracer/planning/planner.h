/*
 * The planner: one for a session. It holds the patterns, the modules and their selections.
 *
 * It touches no process, so `calltap list` and the tracer share all of it. Modules and selections
 * live as long as the planner does, even those that a change of patterns has made stale.
 */
#pragma once

#include "symbols/module.h"
#include "tracer/planning/options.h"

struct captures;
struct catalog;
struct planner;
struct selection;

/* The options, the catalog and the captures must outlive it. NULL after filling `error`. */
struct planner *planner_create(const struct probe_options *options, struct catalog *catalog,
                               struct captures *captures, struct error *error);
void planner_destroy(struct planner *planner);

/*
 * The module for an open file, which stays the caller's. The same file gives the same module until
 * it is written to. `path` and `root_fd` are as in `struct module_source`. NULL after an error.
 */
struct module *planner_open(struct planner *planner, int fd, const char *path, int root_fd,
                            struct error *error);
/* The same for the vDSO. */
struct module *planner_open_bytes(struct planner *planner, struct bytes image, const char *name,
                                  struct error *error);

/* Debug files may be downloaded unless this says otherwise, as it must while a server waits. */
void planner_allow_downloads(struct planner *planner, bool is_allowed);

struct modules ARRAY_OF(struct module *);

/* What one process has loaded. */
struct program {
    /* NULL if it cannot be read. */
    struct module *executable;
    /* All of them, the executable too; in the loader's order if that is known. */
    struct modules modules;
    /* The user named this executable or attached to it, so it is probed even without symbols. */
    bool is_named;
    /* It is static, it was just exec'd, and no STOP_STARTED has come from it yet. */
    bool is_starting;
};

/*
 * What is probed in `module`, which is one of the program's. Asking again costs a look-up and
 * gives the same pointer, unless the answer may differ: compare pointers to know what to install.
 */
struct selection *planner_select(struct planner *planner, struct module *module,
                                 const struct program *program);

/* False if an -A or --if has made no sense for a selected function, which was then left out. */
MUST_CHECK bool planner_check(const struct planner *planner, struct error *error);

enum pattern_role {
    PATTERN_PROBE,   /* as -P, but adds to what is selected now */
    PATTERN_UNPROBE, /* as -U; a later PATTERN_PROBE wins over it */
    /* Selects these functions too, whatever -P and -U say: for --start-at and its kin. */
    PATTERN_FORCE,
};

/* After this, select every module again. Functions keep their places in the catalog. */
MUST_CHECK bool planner_add_pattern(struct planner *planner, enum pattern_role role,
                                    const char *text, struct error *error);

/* How many functions the newest pattern has matched in the selections made since it was added. */
size_t planner_newest_matches(const struct planner *planner);

/* Sentences for the user, each to be freed. */
struct sentences ARRAY_OF(char *);

void sentences_free(struct sentences *sentences);
/* Each as a `notice`. */
void sentences_print_and_free(struct sentences *sentences);

/* Appends what has come up since it was last asked: a refused debug file, a lack of DWARF. */
void planner_take_notes(struct planner *planner, struct sentences *notes);

/* For the end: appends a warning for each pattern that never matched, with the nearest names. */
void planner_warn_unmatched(struct planner *planner, struct sentences *warnings);

/* Appends why a trace has no calls, and the way out, unless an unmatched pattern is all of it. */
void planner_warn_empty(struct planner *planner, struct sentences *warnings);
