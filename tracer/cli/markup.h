/* The few kinds of block that help is made of, written for a terminal, man or Markdown. */
#pragma once

#include <stdio.h>

enum markup_format {
    MARKUP_TEXT,
    MARKUP_MAN,
    MARKUP_MARKDOWN,
};

struct markup {
    enum markup_format format;
    FILE *file;
};

/* `level` is 1 for a section, and 2 within one. */
void markup_heading(const struct markup *markup, int level, const char *title);

/* Each line of `prose` is a paragraph. */
void markup_paragraphs(const struct markup *markup, const char *prose);

/* A list is some entries and its end. An entry is something to type, and what that means. */
void markup_entry(const struct markup *markup, const char *literal, const char *meaning);
void markup_list_end(const struct markup *markup);

/* A command line that stands alone. */
void markup_usage(const struct markup *markup, const char *line);
