#include "tracer/cli/markup.h"

#include "base/memory.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum {
    WIDTH = 80,
    ENTRY_INDENT = 2,
    MEANING_COLUMN = 28
};

/* The cursor is at `indent` already. */
static void write_wrapped(FILE *file, const char *prose, int indent)
{
    int column = indent;
    for (prose += strspn(prose, " "); *prose; prose += strspn(prose, " ")) {
        int length = (int)strcspn(prose, " ");
        if (column > indent && column + 1 + length >= WIDTH)
            column = fprintf(file, "\n%*s", indent, "") - 1;
        column += fprintf(file, "%s%.*s", column > indent ? " " : "", length, prose);
        prose += length;
    }
    fputc('\n', file);
}

/* One line of roff. `\&` keeps a leading dot from being a request. */
static void write_roff(FILE *file, const char *text)
{
    fputs("\\&", file);
    for (; *text; text++) {
        const char *escape = *text == '\\'   ? "\\e"
                             : *text == '-'  ? "\\-"
                             : *text == '\'' ? "\\(aq"
                             : *text == '`'  ? "\\(ga"
                                             : NULL;
        if (escape)
            fputs(escape, file);
        else
            fputc(*text, file);
    }
    fputc('\n', file);
}

static void write_markdown(FILE *file, const char *text)
{
    for (; *text; text++)
        fprintf(file, "%s%c", strchr("\\`*_<[$", *text) ? "\\" : "", *text);
    fputc('\n', file);
}

void markup_heading(const struct markup *markup, int level, const char *title)
{
    switch (markup->format) {
    case MARKUP_TEXT:
        fprintf(markup->file, "%s:\n", title);
        break;
    case MARKUP_MAN:
        fputs(level == 1 ? ".SH " : ".SS ", markup->file);
        for (; *title; title++)
            fputc(level == 1 ? toupper((unsigned char)*title) : *title, markup->file);
        fputc('\n', markup->file);
        break;
    case MARKUP_MARKDOWN:
        fprintf(markup->file, "%s %s\n\n", level == 1 ? "##" : "###", title);
        break;
    }
}

static void write_paragraph(const struct markup *markup, const char *paragraph)
{
    switch (markup->format) {
    case MARKUP_TEXT:
        write_wrapped(markup->file, paragraph, 0);
        break;
    case MARKUP_MAN:
        fputs(".PP\n", markup->file);
        write_roff(markup->file, paragraph);
        break;
    case MARKUP_MARKDOWN:
        write_markdown(markup->file, paragraph);
        break;
    }
    markup_list_end(markup);
}

void markup_paragraphs(const struct markup *markup, const char *prose)
{
    SCOPED_FREE char *copy = string_copy(prose);
    for (char *rest = copy; rest;) {
        const char *paragraph = strsep(&rest, "\n");
        if (*paragraph)
            write_paragraph(markup, paragraph);
    }
}

void markup_entry(const struct markup *markup, const char *literal, const char *meaning)
{
    FILE *file = markup->file;
    switch (markup->format) {
    case MARKUP_TEXT: {
        int column = fprintf(file, "%*s%s", ENTRY_INDENT, "", literal);
        bool fits = column + 2 <= MEANING_COLUMN;
        fprintf(file, "%s%*s", fits ? "" : "\n", MEANING_COLUMN - (fits ? column : 0), "");
        write_wrapped(file, meaning, MEANING_COLUMN);
        break;
    }
    case MARKUP_MAN:
        fputs(".TP\n.B\n", file);
        write_roff(file, literal + strspn(literal, " "));
        write_roff(file, meaning);
        break;
    case MARKUP_MARKDOWN:
        fprintf(file, "- `%s`: ", literal + strspn(literal, " "));
        write_markdown(file, meaning);
        break;
    }
}

void markup_list_end(const struct markup *markup)
{
    if (markup->format != MARKUP_MAN)
        fputc('\n', markup->file);
}

void markup_usage(const struct markup *markup, const char *line)
{
    switch (markup->format) {
    case MARKUP_TEXT:
        fprintf(markup->file, "Usage: %s\n", line);
        break;
    case MARKUP_MAN:
        fputs(".PP\n.B\n", markup->file);
        write_roff(markup->file, line);
        break;
    case MARKUP_MARKDOWN:
        fprintf(markup->file, "    %s\n", line);
        break;
    }
    markup_list_end(markup);
}
