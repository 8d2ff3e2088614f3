#include "tracer/probes/tracing.h"

#include "base/text.h"

void tracing_warn(struct tracing *tracing, const char *format, ...)
{
    SCOPED_TEXT struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_add_format_list(&text, format, arguments);
    va_end(arguments);

    size_t notes_before = tracing->catalog->run.notes.count;
    catalog_note(tracing->catalog, "%s", text_string(&text));
    if (tracing->catalog->run.notes.count > notes_before)
        notice("%s", text_string(&text));
}

void tracing_warn_all(struct tracing *tracing, struct sentences *sentences)
{
    ARRAY_EACH(sentence, sentences) {
        tracing_warn(tracing, "%s", *sentence);
        free(*sentence);
    }
    ARRAY_FREE(sentences);
}
