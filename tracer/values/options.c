#include "base/option.h"
#include "tracer/values/captures.h"

static const struct option_row rows[] = {
    {"no-values", 0, OPTION_FLAG(struct value_options, hides_values),
     "times only: no arguments, no return values"},
    {"string-length", 0,
     OPTION_NUMBER(struct value_options, string_length, "N", 1, VALUES_MAX_STRING_LENGTH),
     "where strings are cut; 64 by default"},
    {"deref", 0, OPTION_NUMBER(struct value_options, deref, "N", 0, VALUES_MAX_DEREF),
     "follow pointers to structs N levels"},
    {"arg", 'A', OPTION_STRINGS(struct value_options, arguments, "'FUNCTION: EXPR'"),
     "also record this expression at entry, as in 'send: req->url'"},
    {"if", 0, OPTION_STRINGS(struct value_options, conditions, "'FUNCTION: EXPR'"),
     "keep only the calls of FUNCTION, with what they call, for which EXPR holds"},
    {"proto", 0, OPTION_STRINGS(struct value_options, prototypes, "'DECLARATION'"),
     "the C prototype of a function that has no DWARF; @FILE reads several"},
};

const struct option_group value_option_group = {
    OPTION_GROUP("Values", struct value_options, rows),
    .notes = "EXPR is a C expression over arguments, their members and globals. That of --if may "
             "also use $ret and $duration: 'read: $ret < 0', 'open: path == \"/etc/hosts\"', "
             "'serve: req->method == GET && $duration > 5ms'.",
};
