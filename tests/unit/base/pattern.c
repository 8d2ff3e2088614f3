#include "base/pattern.h"

#include "tests/unit/unit.h"

static bool matches(const char *text, const char *name, const char *linkage_name,
                    const char *module)
{
    SCOPED(pattern_deinit) struct pattern pattern = {0};
    struct error error;
    assert_true(pattern_init(&pattern, text, &error));
    return pattern_matches(&pattern, name, linkage_name, module);
}

static bool matches_name(const char *text, const char *name)
{
    return matches(text, name, NULL, "prog");
}

TEST(a_plain_name_matches_only_itself)
{
    assert_true(matches_name("parse", "parse"));
    assert_false(matches_name("parse", "parser"));
    assert_false(matches_name("parse", "json::parse"));
    assert_false(matches_name("parse", "pars"));
}

TEST(a_glob_matches_as_in_the_shell)
{
    assert_true(matches_name("parse_*", "parse_"));
    assert_true(matches_name("*::run", "app::Task::run"));
    assert_true(matches_name("get_[xy]?", "get_x2"));
    assert_false(matches_name("get_[xy]?", "get_z2"));
}

TEST(a_pattern_matches_the_name_that_it_equals)
{
    assert_true(matches_name("main.(*DB).query", "main.(*DB).query"));
    assert_true(matches_name("Table::operator[]", "Table::operator[]"));
    assert_true(matches_name("main.Map[go.shape.int]", "main.Map[go.shape.int]"));
}

TEST(a_linkage_name_matches_with_its_clones)
{
    assert_true(matches("_Z5parsei", "parse", "_Z5parsei", "prog"));
    assert_true(matches("_Z5parsei", "parse", "_Z5parsei.isra.0", "prog"));
    assert_false(matches("_Z5parsei", "parse", "_Z5parseil", "prog"));
    assert_false(matches("main", "main.main", "main.main", "prog"));
}

TEST(template_arguments_may_be_left_out)
{
    assert_true(matches_name("app::sum", "app::sum<int>"));
    assert_true(matches_name("Box::put", "Box<std::pair<int, Box<long> > >::put"));
    assert_true(matches_name("Box::operator<<", "Box<int>::operator<<"));
    assert_true(matches_name("Box::operator->", "Box<int>::operator->"));
    assert_true(matches_name("app::sum<int>", "app::sum<int>"));
    assert_false(matches_name("app::sum<long>", "app::sum<int>"));
    assert_false(matches_name("Box::operator", "Box<int>::operator<"));
}

TEST(a_module_may_go_without_its_version_or_its_folder)
{
    const char *path = "/usr/lib/libz.so.1.2.13";
    assert_true(matches("inflate@libz", "inflate", NULL, path));
    assert_true(matches("inflate@libz.so.1", "inflate", NULL, path));
    assert_true(matches("@libz*", "inflate", NULL, path));
    assert_true(matches("*@/usr/lib/*", "inflate", NULL, path));
    assert_false(matches("inflate@lib", "inflate", NULL, path));
    assert_false(matches("inflate@libz.so.2", "inflate", NULL, path));
    assert_false(module_glob_matches("python3", "python3.11"));
}

TEST(stray_spaces_do_not_matter)
{
    assert_true(matches(" parse @ prog\r\n", "parse", NULL, "prog"));
}

TEST(an_empty_or_endless_pattern_is_refused)
{
    char endless[PATTERN_MAX_LENGTH + 2] = {0};
    memset(endless, '*', PATTERN_MAX_LENGTH + 1);
    const char *const texts[] = {"", "  ", "parse@", "@", endless};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct pattern pattern;
        struct error error;
        assert_false(pattern_init(&pattern, texts[i], &error));
        assert_int_equal(error.kind, ERROR_USAGE);
    }
}

RUN_TESTS(cmocka_unit_test(a_plain_name_matches_only_itself),
          cmocka_unit_test(a_glob_matches_as_in_the_shell),
          cmocka_unit_test(a_pattern_matches_the_name_that_it_equals),
          cmocka_unit_test(a_linkage_name_matches_with_its_clones),
          cmocka_unit_test(template_arguments_may_be_left_out),
          cmocka_unit_test(a_module_may_go_without_its_version_or_its_folder),
          cmocka_unit_test(stray_spaces_do_not_matter),
          cmocka_unit_test(an_empty_or_endless_pattern_is_refused))
