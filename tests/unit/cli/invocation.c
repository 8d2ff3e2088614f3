#include "tracer/cli/invocation.h"

#include "tests/unit/unit.h"
#include "tracer/cli/commands.h"

enum pace {
    PACE_UNSET,
    PACE_SLOW,
    PACE_FAST
};

struct settings {
    bool is_quiet;
    uint8_t depth;
    enum pace pace;
    uint64_t timeout_ns, size;
    const char *output;
    struct strings names;
    struct option_numbers pids;
};

static const struct option_row rows[] = {
    {"quiet", 'q', OPTION_FLAG(struct settings, is_quiet), ""},
    {"no-quiet", 0, OPTION_CONSTANT(struct settings, is_quiet, false), ""},
    {"depth", 'D', OPTION_NUMBER(struct settings, depth, "N", 1, 200), ""},
    {"pace", 0, OPTION_CHOICE(struct settings, pace, "slow|fast", PACE_SLOW), ""},
    {"timeout", 0, OPTION_TIME(struct settings, timeout_ns, 1000000), ""},
    {"size", 0, OPTION_SIZE(struct settings, size, 0, 1 << 30), ""},
    {"output", 'o', OPTION_STRING(struct settings, output, "FILE"), ""},
    {"name", 'n', OPTION_STRINGS(struct settings, names, "NAME"), ""},
    {"pid", 'p', OPTION_NUMBERS(struct settings, pids, "PID", 1, INT32_MAX), ""},
};

static const struct option_group group = {
    OPTION_GROUP("Settings", struct settings, rows),
    .defaults = &(const struct settings){.depth = 9},
};

COMMAND(launch) = {.name = "launch", .operands = {.are_program = true}, .groups = {&group}};
COMMAND(show) = {.name = "show", .operands = {"FILE", .least = 1, .most = 1}, .groups = {&group}};
COMMAND(plain) = {.name = "plain", .operands = {.usage = "nothing"}};

struct parse {
    char line[128];
    char *words[32];
    struct invocation invocation;
    enum cli_request request;
    struct error error;
};

static void parse_deinit(struct parse *parse)
{
    invocation_deinit(&parse->invocation);
}

#define SCOPED_PARSE SCOPED(parse_deinit)

static bool parse_line(struct parse *parse, const char *line)
{
    snprintf(parse->line, sizeof parse->line, "%s", line);
    int count = 0;
    for (char *rest = parse->line; rest;)
        parse->words[count++] = strsep(&rest, " ");
    parse->invocation.command = command_named(parse->words[0]);
    return invocation_parse(&parse->invocation, count, parse->words, &parse->request,
                            &parse->error);
}

TEST(each_kind_of_value_reaches_its_field)
{
    SCOPED_PARSE struct parse parse = {0};
    assert_true(parse_line(&parse, "show -qD3 --pace=fast --timeout 2s x --size 1K -o a -ob "
                                   "-n c --name -d -p 7 -p8"));
    const struct settings *settings = invocation_options(&parse.invocation, &group);
    assert_true(settings->is_quiet);
    assert_int_equal(settings->depth, 3);
    assert_int_equal(settings->pace, PACE_FAST);
    assert_int_equal(settings->timeout_ns, 2000000000);
    assert_int_equal(settings->size, 1024);
    assert_string_equal(settings->output, "b");
    assert_int_equal(settings->names.count, 2);
    assert_string_equal(settings->names.items[1], "-d");
    assert_memory_equal(settings->pids.items, ((uint64_t[]){7, 8}), 2 * sizeof(uint64_t));
    assert_int_equal(parse.invocation.operand_count, 1);
    assert_string_equal(parse.invocation.operands[0], "x");
}

TEST(defaults_stand_and_the_last_word_wins)
{
    SCOPED_PARSE struct parse parse = {0};
    assert_true(parse_line(&parse, "launch -q --no-quiet"));
    const struct settings *settings = invocation_options(&parse.invocation, &group);
    assert_false(settings->is_quiet);
    assert_int_equal(settings->depth, 9);
    assert_int_equal(settings->pace, PACE_UNSET);
}

TEST(a_program_keeps_its_own_options)
{
    SCOPED_PARSE struct parse parse = {0};
    assert_true(parse_line(&parse, "launch -q ls --help -- -D"));
    assert_int_equal(parse.request, REQUEST_RUN);
    assert_int_equal(parse.invocation.operand_count, 4);
    assert_string_equal(parse.invocation.operands[2], "--");
    assert_null(parse.invocation.operands[4]);
}

TEST(help_needs_no_operands)
{
    SCOPED_PARSE struct parse parse = {0};
    assert_true(parse_line(&parse, "show -h"));
    assert_int_equal(parse.request, REQUEST_HELP);
}

TEST(a_mistake_is_named_with_the_way_out)
{
    static const char *const mistakes[][2] = {
        {"show --depht=2", "show has no option '--depht'; did you mean '--depth'?"},
        {"show -qx", "show has no option '-x'"},
        {"show --help=1", "--help takes no value"},
        {"show --quiet=1", "--quiet takes no value"},
        {"show x -D", "-D needs a value: N"},
        {"show x --output=", "--output needs a value: FILE"},
        {"show -D 0", "-D: '0' is too small: the least is 1"},
        {"show --depth 257", "--depth: '257' is too large: the most is 200"},
        {"show -p me", "-p: 'me' is not a whole number"},
        {"show --timeout 1us", "--timeout: '1us' is too small: the least is 1ms"},
        {"show --size 2G", "--size: '2G' is too large: the most is 1G"},
        {"show --pace fsat", "--pace: 'fsat' is not slow or fast; did you mean 'fast'?"},
        {"show", "show needs FILE"},
        {"show a b", "show takes FILE, so 'b' is one too many"},
        {"plain -D 1", "plain has no option '-D'; it is for launch, show"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        SCOPED_PARSE struct parse parse = {0};
        assert_false(parse_line(&parse, mistakes[i][0]));
        assert_string_equal(parse.error.message, mistakes[i][1]);
        assert_int_equal(parse.error.kind, ERROR_USAGE);
    }
}

RUN_TESTS(cmocka_unit_test(each_kind_of_value_reaches_its_field),
          cmocka_unit_test(defaults_stand_and_the_last_word_wins),
          cmocka_unit_test(a_program_keeps_its_own_options),
          cmocka_unit_test(help_needs_no_operands),
          cmocka_unit_test(a_mistake_is_named_with_the_way_out))
