#include "tracer/planning/glue.h"

#include "symbols/code.h"
#include "symbols/names.h"
#include "symbols/recipe.h"
#include "symbols/symbols.h"
#include "tracer/planning/name_list.h"

static const char *const start_up_names[] = {
    "_start",
    "_start_c",
    "_init",
    "_fini",
    "frame_dummy",
    "register_tm_clones",
    "deregister_tm_clones",
    "__do_global_?tors_aux",
    "__do_init",
    "__do_fini",
    "__libc_csu_*",
    "__libc_start_main",
    "__libc_start_call_main",
    "__libc_start_init",

    "__register_frame_info*",
    "__deregister_frame_info*",
    "_dl_debug_initialize",
    "_dl_relocate_static_pie",
    "_dl_start_user",
    "_dlstart*",
    "_cgo_*",
    "x_cgo_*",
    "crosscall?",
    "crosscall_amd64",
    "__cpu_indicator_init",
    NULL,
};

/* A user could choose these names too, but would have DWARF for them. */
static const char *const start_up_helper_names[] = {
    "libc_start_init",
    "libc_start_main_stage2",
    "call_fini",
    "call_gmon_start",
    "init_cacheinfo",
    "???_cpu_feature.*",
    "get_available_features.*",
    "get_amd_cpu.*",
    "get_intel_cpu.*",
    NULL,
};

static const char *const thunk_names[] = {
    "__x86_indirect_thunk*", "__x86_return_thunk", "__llvm_retpoline*", "__rust_probestack", NULL,
};

/* glibc keeps these in libc_nonshared.a. */
static const char *const linked_in_names[] = {
    "atexit", "at_quick_exit", "pthread_atfork", "__pthread_atfork", "__stack_chk_fail_local", NULL,
};

static const char *const instrumentation_names[] = {
    "mcount",
    "_mcount",
    "__mcount_internal",
    "__fentry__",
    "__gmon_start__",
    "__monstartup",
    "monstartup",
    "_mcleanup",
    "__cyg_profile_func_*",
    "__asan*",
    "__hwasan*",
    "__lsan*",
    "__msan*",
    "__tsan*",
    "__ubsan*",
    "__sanitizer*",
    "__sancov*",
    "__xray*",
    "__gcov*",
    "gcov_do_dump",
    "__llvm_gcov*",
    "__llvm_profile*",
    "?san.module_?tor",
    "_sub_?_00099_*",
    "_sub_?_00100_*",
    "_GLOBAL__sub_I_sanitizer_*",
    "_GLOBAL__sub_I_?san_*",
    "_GLOBAL__sub_I_ubsan_*",
    "_GLOBAL__sub_I_xray_*",
    NULL,
};

/* As they are mangled, in a function's name or in those of its parameters' types. */
static const char *const sanitizer_namespaces[] = {
    "6__asan",  "6__lsan",   "6__msan",   "6__tsan",       "6__xray",
    "7__ubsan", "8__hwasan", "8__sancov", "11__sanitizer", "14__interception",
};

/* gcc's sanitizers bring their own libbacktrace and demangler. */
static const char *const bundled_names[] = {"__asan_backtrace_*", "__asan_cplus_demangle*",
                                            "__asan_java_demangle*", NULL};

static const char *const interceptor_names[] = {"__interceptor_*", "___interceptor_*", NULL};

/* Control reaches these by a return, or by a jump with more than an address on the stack. */
static const char *const not_called_names[] = {
    "__restore", "__restore_rt", "__start_context", "_dl_runtime_resolve*", "_dl_runtime_profile*",
    NULL,
};

static const char *const copied_names[] = {"Builtins_*", "v8_Default_embedded_blob_*", NULL};

static const char *const go_run_time_names[] = {
    "runtime.*", "runtime/*", "internal/*",     "type..*", "type:*",
    "go.*",      "go:*",      "sync.runtime_*", NULL,
};

/* Assembly that follows the register convention, but switches stacks or is entered midway. */
static const char *const go_assembly_names[] = {
    "runtime.duff*",  "runtime.gcWriteBarrier*", "runtime.mcall",        "runtime.sigtramp",
    "runtime.call1*", "runtime.debugCall*",      "runtime.asyncPreempt", NULL,
};

static const char *find_name(const char *const *list, const struct function *function)
{
    if (function->linkage_name && name_list_has(list, function->linkage_name))
        return function->linkage_name;
    ARRAY_EACH(alias, &function->aliases)
        if (name_list_has(list, *alias))
            return *alias;
    return NULL;
}

static bool is_mangled(const struct function *function)
{
    return function->linkage_name && name_is_mangled(function->linkage_name);
}

bool function_is_go(struct module *module, const struct function *function)
{
    /* Go's linker writes no .eh_frame, so what has an FDE there came in through cgo. */
    return function->language == LANGUAGE_GO ||
           (module_facts(module)->is_go && function->language != LANGUAGE_C &&
            function->language != LANGUAGE_CPP &&
            !module_frame_span_at(module, function->entry).end);
}

static enum glue_kind glue_of_go(const struct glue *glue, const struct function *function)
{
    const char *name = function->linkage_name ? function->linkage_name : "";
    if (glue->is_old_go)
        return GLUE_OLD_GO;
    if (function->language == LANGUAGE_ASSEMBLY || !strchr(name, '.') || strstr(name, ".abi0") ||
        name_list_has(go_assembly_names, name))
        return GLUE_GO_ASSEMBLY;
    return name_list_has(go_run_time_names, name) ? GLUE_GO_RUN_TIME : GLUE_NONE;
}

static bool has_sanitizer_namespace(const struct function *function)
{
    for (size_t i = 0; is_mangled(function) && i < COUNT_OF(sanitizer_namespaces); i++)
        if (strstr(function->linkage_name, sanitizer_namespaces[i]))
            return true;
    return false;
}

/* The run-time is linked in one piece, so what lies between two of its functions is its own. */
static struct span find_sanitizer(struct module *module, struct functions functions)
{
    struct span span = {0};
    struct symbol symbol;
    if (!module_find_symbol(module, "__sanitizer_set_report_path", &symbol))
        return span;
    ARRAY_EACH(function, &functions)
        if (has_sanitizer_namespace(function) || find_name(interceptor_names, function) ||
            find_name(bundled_names, function))
            span = (struct span){span.start ?: function->entry, function->entry + 1};
    return span;
}

static enum glue_kind glue_in_sanitizer(const struct function *function)
{
    static const char *const allocator_names[] = {"_Znw*", "_Zna*", "_Zdl*", "_Zda*", NULL};
    /* gcc puts main in a section of its own, which may fall amid the run-time's. */
    static const char *const user_names[] = {"main", NULL};
    if (find_name(interceptor_names, function) || find_name(allocator_names, function))
        return GLUE_LIBRARY;
    if (has_sanitizer_namespace(function))
        return GLUE_INSTRUMENTATION;
    return function->has_dwarf || find_name(user_names, function) ? GLUE_NONE
                                                                  : GLUE_INSTRUMENTATION;
}

/* Only hand-written code is asked, since reading the CFI of every function would show. */
static bool has_frame_at_entry(struct module *module, const struct function *function)
{
    if (function->has_dwarf && function->language != LANGUAGE_ASSEMBLY)
        return false;
    struct cfa cfa = module_cfa_at(module, function->entry);
    return cfa.kind != CFA_UNKNOWN &&
           (cfa.kind != CFA_REGISTER || cfa.register_number != REGISTER_RSP || cfa.offset != 8);
}

bool glue_is_copied(struct module *module, const struct function *function)
{
    /* A compiler would have given the function CFI; V8's own assembler gives it none. */
    return find_name(copied_names, function) &&
           module_cfa_at(module, function->entry).kind == CFA_UNKNOWN;
}

static enum glue_kind glue_of_plain_name(const struct glue *glue, const struct function *function)
{
    const struct module_facts *facts = module_facts(glue->module);
    if (glue_is_copied(glue->module, function))
        return GLUE_COPIED;
    if (find_name(start_up_names, function) || (function->entry == facts->entry && !facts->soname))
        return GLUE_START_UP;
    if (find_name(not_called_names, function) || has_frame_at_entry(glue->module, function))
        return GLUE_NOT_CALLED;
    if (find_name(thunk_names, function))
        return GLUE_THUNK;
    if (find_name(instrumentation_names, function))
        return GLUE_INSTRUMENTATION;
    if (function->has_dwarf)
        return GLUE_NONE;
    if (find_name(start_up_helper_names, function))
        return GLUE_START_UP;
    return find_name(linked_in_names, function) ? GLUE_LIBRARY : GLUE_NONE;
}

enum glue_kind glue_of_function(const struct glue *glue, const struct function *function)
{
    if (function->is_resolver)
        return GLUE_RESOLVER;
    if (function_is_go(glue->module, function))
        return glue_of_go(glue, function);
    enum glue_kind kind = is_mangled(function) ? GLUE_NONE : glue_of_plain_name(glue, function);
    bool is_in_sanitizer =
        function->entry >= glue->sanitizer.start && function->entry < glue->sanitizer.end;
    return kind == GLUE_NONE && is_in_sanitizer ? glue_in_sanitizer(function) : kind;
}

struct glue glue_of_module(struct module *module, enum function_source source)
{
    struct symbol symbol;
    return (struct glue){
        .module = module,
        .functions = module_functions(module, source),
        .sanitizer = find_sanitizer(module, module_functions(module, source)),
        /* With the register convention, this name has ".abi0" after it. */
        .is_old_go =
            module_facts(module)->is_go && module_find_symbol(module, "runtime.goexit", &symbol),
    };
}

bool glue_is_aimed_at(enum glue_kind kind, const char *literal_text)
{
    if (kind == GLUE_GO_RUN_TIME)
        return name_list_has(go_run_time_names, literal_text);
    return kind == GLUE_INSTRUMENTATION && name_list_has(instrumentation_names, literal_text);
}

const char *glue_reason(enum glue_kind kind)
{
    static const char *const reasons[] = {
        [GLUE_START_UP] = "it is the C run-time's start-up glue",
        [GLUE_RESOLVER] = "it is an IFUNC's resolver",
        [GLUE_THUNK] = "it is a compiler's thunk",
        [GLUE_LIBRARY] = "it is a library's code; calls of it are library calls",
        [GLUE_INSTRUMENTATION] = "it belongs to a profiler or a sanitizer",
        [GLUE_GO_RUN_TIME] = "it is Go's run-time; name it with -P to probe it",
        [GLUE_NOT_CALLED] = "it is not entered by a call",
        [GLUE_COPIED] = "V8 runs a copy of this code",
        [GLUE_GO_ASSEMBLY] = "it is Go assembly, which may switch stacks",
        [GLUE_OLD_GO] = "it was built by a Go older than 1.17",
    };
    return reasons[kind];
}

const char *glue_library_name(const struct function *function)
{
    const char *name = find_name(interceptor_names, function);
    return name ? strstr(name, "interceptor_") + strlen("interceptor_") : function->linkage_name;
}

bool glue_is_import(const char *name)
{
    return name_list_has(instrumentation_names, name) || strcmp(name, "__tls_get_addr") == 0;
}
