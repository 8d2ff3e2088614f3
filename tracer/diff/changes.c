#include "tracer/diff/changes.h"

#include "tracer/views/duration.h"
#include "tracer/views/phrases.h"

enum {
    MOST_ROWS = 10,
    COLUMN_WIDTH = 13
};

struct change {
    const struct label *label;
    uint64_t values[SIDES];
};

struct changes ARRAY_OF(struct change);

static uint64_t change_size(const struct change *change)
{
    return GREATER(change->values[SIDE_OLD], change->values[SIDE_NEW]) -
           LESSER(change->values[SIDE_OLD], change->values[SIDE_NEW]);
}

static int change_compare(const void *left, const void *right)
{
    const struct change *one = left, *other = right;
    int order = ORDER_OF(change_size(other), change_size(one));
    return order ? order : strcmp(one->label->name, other->label->name);
}

/* One for each name, the greatest first. */
static struct changes changes_of(const struct statistics statistics[static SIDES],
                                 enum statistic statistic)
{
    struct changes changes = {0};
    ARRAY_RESERVE(&changes,
                  statistics[SIDE_OLD].functions.count + statistics[SIDE_NEW].functions.count);
    struct map by_name = {0};
    for (enum side side = SIDE_OLD; side < SIDES; side++) {
        ARRAY_EACH(function, &statistics[side].functions) {
            const struct label *label = (*function)->label;
            struct change *change = map_get(&by_name, label->name_hash);
            if (!change) {
                change = &changes.items[changes.count++];
                *change = (struct change){.label = label};
                map_put(&by_name, label->name_hash, change);
            }
            change->values[side] += statistic_of(*function, statistic);
        }
    }
    map_deinit(&by_name);
    ARRAY_SORT(&changes, change_compare);
    return changes;
}

static void add_cell(struct text *text, enum statistic statistic, const char *sign, uint64_t value)
{
    SCOPED_TEXT struct text cell = {0};
    text_add(&cell, sign);
    if (statistic == STATISTIC_CALLS)
        text_add_count(&cell, value);
    else
        text_add_duration(&cell, value);
    text_add_format(text, " %*s", COLUMN_WIDTH - 1, text_string(&cell));
}

static void add_table(const struct statistics statistics[static SIDES], enum statistic statistic,
                      const char *heading, struct output *output)
{
    SCOPED_ARRAY struct changes changes = changes_of(statistics, statistic);
    for (size_t i = 0; i < LESSER(changes.count, MOST_ROWS) && change_size(&changes.items[i]);
         i++) {
        const struct change *change = &changes.items[i];
        if (i == 0) {
            output_add_styled(output, STYLE_HEADING, "\n#%*s%*s%*s  FUNCTION", COLUMN_WIDTH - 1,
                              heading, COLUMN_WIDTH, "NEW", COLUMN_WIDTH, "CHANGE");
            text_add_char(&output->text, '\n');
        }
        add_cell(&output->text, statistic, "", change->values[SIDE_OLD]);
        add_cell(&output->text, statistic, "", change->values[SIDE_NEW]);
        add_cell(&output->text, statistic,
                 change->values[SIDE_NEW] > change->values[SIDE_OLD] ? "+" : "-",
                 change_size(change));
        text_add_format(&output->text, "  %s\n", change->label->shown);
    }
}

void changes_print(const struct statistics statistics[static SIDES], struct output *output)
{
    add_table(statistics, STATISTIC_CALLS, "CALLS, OLD", output);
    add_table(statistics, STATISTIC_SELF, "SELF, OLD", output);
}
