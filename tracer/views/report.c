#include "tracer/views/report.h"

#include "tracer/views/duration.h"
#include "tracer/views/phrases.h"

enum {
    BAR_WIDTH = 40,
    OCTAVES = 65,
    /* Past this, threads are reported a group at a time, with a pass over the trace for each. */
    MOST_STATISTICS_BYTES = 160 << 20,
};

struct report {
    struct reading *reading;
    const struct report_options *options;
    struct text *text;
    struct statistics statistics;
    /* By tid: allocated and printable. */
    struct map thread_names;
    /* Their `thread_rank`s, sorted once the trace has been read. */
    ARRAY(uint64_t) ranks;
    struct records records;
    int calls_width;
    bool has_rows;
};

static void report_name_threads(struct report *report, struct batch batch)
{
    for (const struct event *event = batch.items; batch.count--; event++) {
        if (event->kind != EVENT_THREAD)
            continue;
        struct text name = {0};
        text_add_printable(&name, (const char *)event->payload, event->payload_size);
        char *old_name = map_remove(&report->thread_names, event->tid);
        if (!old_name)
            ARRAY_PUSH(&report->ranks, thread_rank(event->pid, event->tid));
        free(old_name);
        map_put(&report->thread_names, event->tid, text_string(&name));
    }
}

static const char *report_thread_name(const struct report *report, int32_t tid)
{
    const char *name = map_get(&report->thread_names, tid);
    return name ? name : "";
}

int report_calls_width(const struct statistics *statistics)
{
    uint64_t most_calls = 0;
    ARRAY_EACH(function, &statistics->functions)
        most_calls = GREATER(most_calls, (*function)->calls);
    SCOPED_TEXT struct text widest = {0};
    text_add_count(&widest, most_calls);
    return GREATER((int)widest.length + 2, BRIEF_DURATION_WIDTH);
}

void report_add_titles(struct text *text, int calls_width)
{
    text_add_format(text, "#  TOTAL    SELF%*s     MIN    MEAN     P50     P99     MAX  FUNCTION",
                    calls_width, "CALLS");
}

void report_add_row(struct reading *reading, const struct function_statistics *function,
                    int calls_width)
{
    struct text *text = &reading->output.text;
    for (enum statistic column = STATISTIC_TOTAL; column < STATISTIC_NAME; column++) {
        if (column == STATISTIC_CALLS)
            text_add_count_column(text, function->calls, calls_width);
        else if (column < STATISTIC_CALLS || function->durations.count)
            text_add_brief_duration_column(text, statistic_of(function, column));
        else
            text_add_format(text, "%*s", BRIEF_DURATION_WIDTH, "-");
    }
    text_add(text, "  ");
    phrase_function(reading, function->label);
}

static void report_add_heading(struct report *report, const struct function_statistics *function,
                               bool is_first)
{
    struct output *output = &report->reading->output;
    if (!is_first)
        text_add_char(report->text, '\n');
    if (function->tid) {
        const char *name = report_thread_name(report, function->tid);
        output_add_styled(output, STYLE_HEADING, "# thread %d of process %d%s%s", function->tid,
                          function->pid, *name ? ": " : "", name);
        text_add_char(report->text, '\n');
    }
    output_style(output, STYLE_HEADING);
    report_add_titles(report->text, report->calls_width);
    output_style(output, STYLE_PLAIN);
    text_add_char(report->text, '\n');
}

/* The bounds of the durations that have `octave` significant bits; both are included. */
static uint64_t octave_least(size_t octave)
{
    return octave ? 1ULL << (octave - 1) : 0;
}

static uint64_t octave_most(size_t octave)
{
    return octave ? 2 * octave_least(octave) - 1 : 0;
}

static void report_add_bars(struct report *report, const struct histogram *durations)
{
    uint64_t counts[OCTAVES] = {0}, tallest = 0, left = durations->count;
    histogram_count_octaves(durations, counts);
    for (size_t octave = 0; octave < OCTAVES; octave++)
        tallest = GREATER(tallest, counts[octave]);
    text_add_char(report->text, '\n');
    for (size_t octave = 0; left; left -= counts[octave++]) {
        if (left == durations->count && !counts[octave])
            continue;
        text_add_brief_duration_column(report->text, octave_least(octave));
        text_add(report->text, " ..");
        text_add_brief_duration_column(report->text, octave_most(octave));
        text_add_count_column(report->text, counts[octave], report->calls_width);
        /* One slow call among millions is what the user came for, so it gets a mark. */
        size_t width = (counts[octave] * BAR_WIDTH + tallest - 1) / tallest;
        text_add(report->text, width ? "  " : "");
        while (width--)
            text_add_char(report->text, '#');
        text_add_char(report->text, '\n');
    }
}

static void report_add_cost(struct report *report, const char *probes, uint64_t cost_ps,
                            const char *consequence)
{
    SCOPED_TEXT struct text cost = {0};
    text_add_duration(&cost, (cost_ps + 500) / 1000);
    output_add_styled(&report->reading->output, STYLE_FAINT,
                      "# Probing by %s was measured at %s a call; %s.", probes, text_string(&cost),
                      consequence);
    text_add_char(report->text, '\n');
}

static void report_add_costs(struct report *report)
{
    trace_reader_summary(report->reading->reader);
    const struct run_facts *run = &report->reading->catalog->run;
    text_add_char(report->text, '\n');
    if (run->jump_events && run->jump_cost_ps)
        report_add_cost(report, "jumps", run->jump_cost_ps, "these times include that");
    if (run->trap_events && run->trap_cost_ps)
        report_add_cost(report, "traps", run->trap_cost_ps, "these times leave out the stops");
}

static void report_add_tables(struct report *report)
{
    report->calls_width = report_calls_width(&report->statistics);
    const struct function_statistics *previous = NULL;
    ARRAY_EACH(function, &report->statistics.functions) {
        if (!previous || previous->tid != (*function)->tid || report->options->histogram)
            report_add_heading(report, *function, !report->has_rows);
        report_add_row(report->reading, *function, report->calls_width);
        text_add_char(report->text, '\n');
        if (report->options->histogram)
            report_add_bars(report, &(*function)->durations);
        output_spill(&report->reading->output);
        previous = *function;
        report->has_rows = true;
    }
}

static void report_begin_record(struct report *report, const struct function_statistics *function)
{
    struct records *records = &report->records;
    records_add_text(records, function->label->name);
    records_add_text(records, function->label->module);
}

static void report_end_record(struct report *report, const struct function_statistics *function)
{
    struct records *records = &report->records;
    if (report->options->is_by_thread) {
        records_add_number(records, function->pid);
        records_add_number(records, function->tid);
        records_add_text(records, report_thread_name(report, function->tid));
    }
    if (report->reading->options->shows_source) {
        records_add_text(records, function->label->file);
        records_add_number(records, function->label->line);
    }
}

static void report_add_record(struct report *report, const struct function_statistics *function)
{
    report_begin_record(report, function);
    records_add_number(&report->records, function->calls);
    for (enum statistic column = STATISTIC_TOTAL; column < STATISTIC_NAME; column++) {
        if (column != STATISTIC_CALLS)
            records_add_number(&report->records, statistic_of(function, column));
    }
    report_end_record(report, function);
}

static void report_add_octaves(struct report *report, const struct function_statistics *function)
{
    uint64_t counts[OCTAVES] = {0};
    histogram_count_octaves(&function->durations, counts);
    for (size_t octave = 0; octave < OCTAVES; octave++) {
        if (!counts[octave])
            continue;
        report_begin_record(report, function);
        records_add_number(&report->records, counts[octave]);
        records_add_number(&report->records, octave_least(octave));
        records_add_number(&report->records, octave_most(octave));
        report_end_record(report, function);
    }
}

static char *report_columns(const struct report *report)
{
    const struct report_options *options = report->options;
    return string_format("function,module,calls,%s%s%s",
                         options->histogram
                             ? "from_ns,to_ns"
                             : "total_ns,self_ns,min_ns,mean_ns,p50_ns,p99_ns,max_ns",
                         options->is_by_thread ? ",pid,tid,thread_name" : "",
                         report->reading->options->shows_source ? ",file,line" : "");
}

static void statistics_select(struct statistics *statistics, struct selection *selection)
{
    size_t kept = 0;
    ARRAY_EACH(function, &statistics->functions) {
        if (selection_has(selection, (*function)->label))
            statistics->functions.items[kept++] = *function;
        else
            histogram_deinit(&(*function)->durations);
    }
    statistics->functions.count = kept;
}

static void report_add_rows(struct report *report, struct selection *selection)
{
    statistics_select(&report->statistics, selection);
    statistics_sort(&report->statistics, report->options->sort);
    if (report->options->format == FORMAT_TEXT) {
        report_add_tables(report);
        return;
    }
    ARRAY_EACH(function, &report->statistics.functions) {
        if (report->options->histogram)
            report_add_octaves(report, *function);
        else
            report_add_record(report, *function);
    }
}

static void report_reset(struct report *report, uint64_t first_rank, uint64_t end_rank)
{
    statistics_deinit(&report->statistics);
    report->statistics = (struct statistics){
        .labels = &report->reading->labels,
        .is_by_thread = report->options->is_by_thread,
        .first_rank = first_rank,
        .end_rank = end_rank,
    };
}

/* Reads the whole trace, and meets all its threads. False if their statistics did not fit. */
static bool report_gather_all(struct report *report)
{
    bool is_by_thread = report->options->is_by_thread, fits = true;
    bool can_divide = is_by_thread && trace_reader_can_seek(report->reading->reader);
    report_reset(report, 0, 0);
    for (struct batch batch; (batch = reading_next(report->reading)).count;) {
        if (fits)
            statistics_take(&report->statistics, batch);
        if (is_by_thread)
            report_name_threads(report, batch);
        fits = !can_divide || report->statistics.bytes <= MOST_STATISTICS_BYTES;
    }
    ARRAY_SORT(&report->ranks, array_compare_keys);
    return fits;
}

/* Reads the trace again for `count` threads from the `first`. False as soon as they do not fit. */
static bool report_gather_some(struct report *report, size_t first, size_t count)
{
    const uint64_t *ranks = report->ranks.items;
    report_reset(report, first ? ranks[first] : 0,
                 first + count < report->ranks.count ? ranks[first + count] : 0);
    for (struct batch batch; (batch = reading_next(report->reading)).count;) {
        statistics_take(&report->statistics, batch);
        if (count > 1 && report->statistics.bytes > MOST_STATISTICS_BYTES)
            return false;
    }
    return true;
}

static bool report_add_in_groups(struct report *report, struct selection *selection,
                                 struct error *error)
{
    size_t count = (report->ranks.count + 1) / 2;
    for (size_t first = 0; first < report->ranks.count && !report->reading->output.failure;) {
        if (!reading_rewind(report->reading, "--by-thread", error))
            return false;
        if (report_gather_some(report, first, count)) {
            report_add_rows(report, selection);
            first += count;
        } else {
            count = (count + 1) / 2;
        }
    }
    return true;
}

static void report_deinit(struct report *report)
{
    MAP_EACH(entry, &report->thread_names)
        free(entry->value);
    map_deinit(&report->thread_names);
    ARRAY_FREE(&report->ranks);
    statistics_deinit(&report->statistics);
}

bool report_print(struct reading *reading, const struct report_options *options,
                  struct selection *selection, struct error *error)
{
    SCOPED(report_deinit)
    struct report report = {.reading = reading, .options = options, .text = &reading->output.text};
    bool fits = report_gather_all(&report);
    if (!selection_check(selection, error))
        return false;
    SCOPED_FREE char *columns = report_columns(&report);
    if (options->format != FORMAT_TEXT)
        report.records = records_begin(&reading->output, options->format, columns);
    if (fits)
        report_add_rows(&report, selection);
    else if (!report_add_in_groups(&report, selection, error))
        return false;
    if (options->format != FORMAT_TEXT)
        records_end(&report.records);
    else if (report.has_rows)
        report_add_costs(&report);
    return true;
}
