/*
 * Locations as people type them, and the spots in the code that they stand for.
 *
 *     parse    ns::Type::method    parser.c:parse    parser.c:12    12    +2    *0x401136
 */
#pragma once

#include "tracer/debugger/evaluation.h"

enum linespec_kind {
    LINESPEC_FUNCTION,
    LINESPEC_LINE,
    LINESPEC_ADDRESS,
};

/* It means the same in every run. Its strings last as long as the session. */
struct linespec {
    enum linespec_kind kind;
    const char *text;
    /* `file` is optional with a function, and so are its parameters: `(int, char *)`. */
    const char *file, *function, *parameters;
    unsigned line;
    /* With a module, the address is a file address. */
    struct module *module;
    uint64_t address;
};

/* An empty text is where the selected frame stands. */
MUST_CHECK bool linespec_parse(struct debugger *debugger, const char *text, struct linespec *spec,
                               struct error *error);

/* One instruction to stop at. */
struct spot {
    uint64_t address;
    struct loaded_module loaded;
    /* The function or inlined instance that was meant, and its function. Each may be NULL. */
    const struct scope *scope;
    const struct function *function;
    struct source_place place;
};

struct spots ARRAY_OF(struct spot);

/* `address` is in the module. */
struct spot spot_at(const struct loaded_module *loaded, uint64_t address);

/*
 * Appends the spots in one module. Unless `is_thorough`, a system library is passed over if its own
 * symbols do not have the name.
 */
void linespec_find_in(const struct debugger *debugger, const struct linespec *spec,
                      const struct loaded_module *loaded, bool is_thorough, struct spots *spots);

/* Fails with the reason why there is no such place, and the nearest names. */
bool linespec_refuse(const struct debugger *debugger, const struct linespec *spec,
                     struct error *error);

/* Parses and finds in all that is loaded. On success there is at least one spot. */
MUST_CHECK bool locations_find(struct debugger *debugger, const char *text, struct linespec *spec,
                               struct spots *spots, struct error *error);
