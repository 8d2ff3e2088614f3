/* usage: sqlite ROWS. Fills a table in memory, indexes it, and joins it with itself. */
#include <sqlite3.h>
#include <stdio.h>

static const char script[] =
    "CREATE TABLE items(id INTEGER PRIMARY KEY, name TEXT, kind INTEGER);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < CAST(%Q AS INTEGER))"
    "  INSERT INTO items SELECT i, printf('item %%d', i * 7919 %% 100003), i %% 97 FROM n;"
    "CREATE INDEX by_name ON items(name);"
    "UPDATE items SET kind = kind + 1 WHERE name LIKE '%%7%%';"
    "SELECT count(*) FROM items a JOIN items b ON a.name = b.name;"
    "SELECT sum(longest) FROM (SELECT max(length(name)) AS longest FROM items GROUP BY kind);";

static int print_row(__attribute__((unused)) void *context, int count, char **values,
                     __attribute__((unused)) char **names)
{
    return count != 1 || puts(values[0]) < 0;
}

int main(int argc, char **argv)
{
    sqlite3 *database = NULL;
    if (argc != 2 || sqlite3_open(":memory:", &database) != SQLITE_OK)
        return 2;
    char *statements = sqlite3_mprintf(script, argv[1]);
    int status = sqlite3_exec(database, statements, print_row, NULL, NULL);
    sqlite3_free(statements);
    sqlite3_close(database);
    return status;
}
