#include "core/arm.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

#include <kerntrace/session.h>

#include "base/launcher.h"
#include "base/settings.h"
#include "core/convert.h"
#include "core/internal.h"

#define DEVICE_KINDS                                                                               \
    (KT_KINDS(KT_KIND_KERNEL_DISPATCH) | KT_KINDS(KT_KIND_MEMORY_COPY) |                           \
     KT_KINDS(KT_KIND_MEMORY_ALLOCATION) | KT_KINDS(KT_KIND_PAGE_MIGRATION) |                      \
     KT_KINDS(KT_KIND_SCRATCH_MEMORY))
#define MARKER_KINDS                                                                               \
    (KT_KINDS(KT_KIND_RANGE) | KT_KINDS(KT_KIND_MARK) | KT_KINDS(KT_KIND_ANNOTATION))

/* Dialects whose hook is our only way in. */
static struct dialect {
    const char *title, *variable;
    char holder[256]; /* another tool's library */
} dialects[] = {
    {"NVTX", "NVTX_INJECTION64_PATH"},
    {"ITT", "INTEL_LIBITTNOTIFY64"},
    {"mstx", "MSTX_INJECTION_PATH"},
};

/* Runtimes that have no hook: we must come before them among the program's libraries. */
static const struct interposed {
    uint32_t kind;
    bool has_collectives;
    char title[8], library[20], symbol[16];
    char version[8]; /* for a function that we export only by its version */
} interposed[] = {
    {KT_KIND_MPI_API, true, "MPI", "/libmpi", "MPI_Barrier"},
    {KT_KIND_NCCL_API, true, "NCCL", "/libnccl.", "ncclAllReduce"},
    {KT_KIND_RCCL_API, false, "RCCL", "/librccl.", "ncclAllReduce"},
    {KT_KIND_HIP_API, false, "HIP", "/libamdhip64.", "hipMalloc", "hip_4.2"},
    {KT_KIND_HSA_API, false, "HSA", "/libhsa-runtime64.", "hsa_init", "ROCR_1"},
};

/* Keeps the sources' `reach` apart. Taken before any other. Recursive, because they open loaded
 * libraries, which runs any constructor still to come, and that may start a session too. */
static pthread_mutex_t reach_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static char other_copy[PATH_MAX];
static bool bound_first[KT_COUNT(interposed)];

static int has_name(struct dl_phdr_info *object, size_t size, void *part)
{
    return strstr(object->dlpi_name, part) != NULL;
}

static bool is_loaded(const struct interposed *runtime)
{
    return dl_iterate_phdr(has_name, (void *)runtime->library);
}

/* The file in which a library's or, for NULL, the program's search finds the symbol; or NULL. */
static const char *definer_of(const char *library, const char *symbol, const char *version)
{
    void *scope = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *address = !scope     ? NULL
                    : *version ? dlvsym(scope, symbol, version)
                               : dlsym(scope, symbol);
    Dl_info object;
    const char *file = address && dladdr(address, &object) ? object.dli_fname : NULL;
    if (scope)
        dlclose(scope);
    dlerror();
    return file;
}

static const char *our_file(void)
{
    Dl_info object;
    return dladdr(other_copy, &object) ? object.dli_fname : "";
}

static void set_hook(const struct kt_hook *hook, const char *path)
{
    const char *value = kt_setting(hook->variable);
    char *joined;
    /* Children are not to be preloaded, and another tool's hook stays that tool's. */
    if (!strcmp(hook->variable, "LD_PRELOAD") || (value && strstr(value, "libkerntrace")))
        return;
    if (!value) {
        setenv(hook->variable, path, true);
    } else if (hook->is_list && asprintf(&joined, "%s:%s", value, path) >= 0) {
        setenv(hook->variable, joined, true);
        free(joined);
    }
    for (size_t i = 0; value && i < KT_COUNT(dialects); i++)
        if (!strcmp(hook->variable, dialects[i].variable))
            snprintf(dialects[i].holder, sizeof dialects[i].holder, "%s", value);
}

static void arm(void)
{
    const char *ours = our_file(), *first = definer_of("libkerntrace.so.1", "kt_arm", "");
    if (first && strcmp(first, ours) != 0) {
        snprintf(other_copy, sizeof other_copy, "%s", first);
        return;
    }
    bool was_global = definer_of(NULL, "kt_arm", "");
    for (size_t i = 0; i < KT_COUNT(interposed); i++)
        bound_first[i] = !was_global && is_loaded(&interposed[i]);
    /* Libraries that are opened from now on find our functions first. */
    dlopen(ours, RTLD_LAZY | RTLD_NOLOAD | RTLD_GLOBAL);
    char path[PATH_MAX];
    if (!kt_core_is_traced() && realpath(ours, path))
        for (size_t i = 0; i < kt_hook_count; i++)
            set_hook(&kt_hooks[i], path);
    kt_core_arm();
}

kt_status kt_arm(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, arm);
    if (*other_copy)
        return kt_fail(KT_ERROR_STATE, "%s was loaded first: open libkerntrace.so.1 by that name",
                       other_copy);
    return KT_OK;
}

static const char *loss_of(uint32_t kind)
{
    const char *runtime = kt_word(&kt_runtime_words, kind - KT_KIND_CUDA_API);
    return runtime ? runtime : "api_calls";
}

static void add_gap(struct kt_gaps *gaps, const char *kind)
{
    if (gaps->count == KT_COUNT(gaps->items))
        return;
    gaps->items[gaps->count].kind = kind;
    snprintf(gaps->items[gaps->count++].reason, sizeof gaps->items->reason, "%s", kt_message());
}

static bool comes_before_us(size_t index)
{
    const struct interposed *runtime = &interposed[index];
    if (bound_first[index])
        return true;
    const char *definer =
        is_loaded(runtime) ? definer_of(NULL, runtime->symbol, runtime->version) : NULL;
    return definer && strstr(definer, runtime->library);
}

static void check_interposed(size_t index, uint64_t kinds, struct kt_gaps *gaps)
{
    const struct interposed *runtime = &interposed[index];
    int32_t rank, ranks;
    if (!(kinds & (KT_KINDS(runtime->kind) |
                   (runtime->has_collectives ? KT_KINDS(KT_KIND_COLLECTIVE) : 0))) ||
        !comes_before_us(index))
        return;
    /* PyTorch loads NCCL into every process, and most never use it. */
    bool is_nccl = runtime->kind == KT_KIND_NCCL_API;
    if (is_nccl && kinds & DEVICE_KINDS && !kt_launcher_rank(&rank, &ranks))
        return;
    kt_message_set("%s was loaded before kerntrace, so its calls %s not traced: link or import "
                   "kerntrace first, or use `kerntrace run`",
                   runtime->title, is_nccl ? "and its earlier communicators are" : "are");
    add_gap(gaps, loss_of(runtime->kind));
}

static void check_dialect(const struct dialect *dialect, uint64_t kinds, struct kt_gaps *gaps)
{
    if (!*dialect->holder || !(kinds & MARKER_KINDS))
        return;
    kt_message_set("%s markers go to %s and are not traced: unset %s, or use `kerntrace run`",
                   dialect->title, dialect->holder, dialect->variable);
    add_gap(gaps, "markers");
}

void kt_runtimes_reach(uint64_t kinds, struct kt_gaps *gaps)
{
    gaps->count = 0;
    pthread_mutex_lock(&reach_lock);
    for (uint32_t runtime = 0; runtime < KT_MOST_RUNTIMES; runtime++) {
        const struct kt_offer *offer = &kt_offers[runtime];
        uint32_t kind = kt_call_activity_kind(runtime);
        /* A marker may be timed on a device, but seldom is, so that alone earns no warning. */
        bool matters = kinds & (KT_KINDS(kind) | (offer->discover ? DEVICE_KINDS : 0));
        if (offer->reach && offer->reach(kinds) != KT_OK && matters)
            add_gap(gaps, loss_of(kind));
    }
    pthread_mutex_unlock(&reach_lock);
    for (size_t i = 0; i < KT_COUNT(interposed); i++)
        check_interposed(i, kinds, gaps);
    for (size_t i = 0; i < KT_COUNT(dialects); i++)
        check_dialect(&dialects[i], kinds, gaps);
}

kt_status kt_gaps_report(const struct kt_gaps *gaps)
{
    char message[2048];
    size_t length = 0;
    for (size_t i = 0; i < gaps->count && length < sizeof message; i++) {
        kt_loss(gaps->items[i].kind, KT_UNKNOWN64, "%s", gaps->items[i].reason);
        length += (size_t)snprintf(message + length, sizeof message - length, "%s%s", i ? "\n" : "",
                                   gaps->items[i].reason);
    }
    return gaps->count ? kt_fail(KT_PARTIAL, "%s", message) : KT_OK;
}

kt_status kt_devices_discover(void)
{
    kt_status status = kt_arm();
    if (status != KT_OK)
        return status;
    struct kt_gaps gaps;
    kt_runtimes_reach(0, &gaps);
    for (size_t i = 0; i < KT_MOST_RUNTIMES; i++)
        if (kt_offers[i].discover)
            kt_offers[i].discover();
    return KT_OK;
}

void kt_arm_forked(void)
{
    reach_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}
