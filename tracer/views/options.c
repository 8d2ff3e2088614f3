#include "tracer/views/options.h"

/* Each group takes the first few. */
enum {
    NAMING_ROWS = 2,
    SCREEN_ROWS = 3,
    TABLE_ROWS = 4
};

static const struct option_row rows[] = {
    {"src", 0, OPTION_FLAG(struct view_options, shows_source), "file and line of each function"},
    {"full-names", 0, OPTION_FLAG(struct view_options, has_full_names),
     "keep template arguments in names, and folders in --src"},
    {"color", 0, OPTION_CHOICE(struct view_options, color, "auto|always|never", WHEN_TERMINAL),
     "auto colours a terminal, unless NO_COLOR is set"},
    {"no-pager", 0, OPTION_FLAG(struct view_options, has_no_pager),
     "do not page the output on a terminal"},
    {"fold", 0, OPTION_CONSTANT(struct view_options, fold, WHEN_ALWAYS),
     "fold long runs of like calls into one line; the default on a terminal"},
    {"no-fold", 0, OPTION_CONSTANT(struct view_options, fold, WHEN_NEVER), "print every call"},
};

#define VIEW_GROUP(count)                                                                          \
    .title = "How it looks", .size = sizeof(struct view_options), .rows = rows, .row_count = (count)

const struct option_group view_option_group = {VIEW_GROUP(COUNT_OF(rows))};
const struct option_group table_option_group = {VIEW_GROUP(TABLE_ROWS)};
const struct option_group screen_option_group = {VIEW_GROUP(SCREEN_ROWS)};
const struct option_group naming_option_group = {VIEW_GROUP(NAMING_ROWS)};
