/* NCCL loads one plugin. Passing its events on to a second would mean keeping that one's handles,
 * whose lives NCCL does not bound, so the user has to choose. */
#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interpose.h"
#include "base/settings.h"
#include "core/core.h"
#include "sources/nccl/profiler.h"
#include "sources/nccl/source.h"

#define VARIABLE "NCCL_PROFILER_PLUGIN"

enum {
    NEWEST_VERSION = 6
};

static bool named_in_file(const char *path, char *plugin)
{
    char text[16384] = "\n";
    kt_read_text(path, text + 1, sizeof text - 1);
    const char *value = strstr(text, "\n" VARIABLE "=");
    if (!value)
        return false;
    value = strchr(value, '=') + 1;
    return snprintf(plugin, PATH_MAX, "%.*s", (int)strcspn(value, "\n"), value) > 0;
}

static bool named_by_user(char *plugin)
{
    const char *value = kt_setting(KT_ENV_DISPLACED VARIABLE);
    if (value)
        return snprintf(plugin, PATH_MAX, "%s", value) > 0;
    const char *file = kt_setting("NCCL_CONF_FILE"), *home = kt_setting("HOME");
    char own_file[PATH_MAX];
    snprintf(own_file, sizeof own_file, "%s/.nccl.conf", home ? home : "");
    return named_in_file(file ? file : own_file, plugin) || named_in_file("/etc/nccl.conf", plugin);
}

/* Left to itself, NCCL tries a library of this name, and then its network plugin. */
static bool found_by_default(char *plugin)
{
    void *library = dlopen("libnccl-profiler.so", RTLD_LAZY | RTLD_LOCAL);
    Dl_info object = {0};
    for (int version = NEWEST_VERSION; version > 0 && !object.dli_fname; version--) {
        char name[32];
        snprintf(name, sizeof name, "ncclProfiler_v%d", version);
        const struct kt_nccl_profiler *symbol = library ? dlsym(library, name) : NULL;
        if (!symbol)
            symbol = kt_find_definition(name, NULL);
        /* A process may hold a second copy of us. */
        if (symbol && !(symbol->name && !strcmp(symbol->name, "kerntrace")))
            dladdr(symbol, &object);
    }
    bool found = object.dli_fname && snprintf(plugin, PATH_MAX, "%s", object.dli_fname) > 0;
    if (library)
        dlclose(library);
    return found;
}

void kt_nccl_warn_of_displaced(void)
{
    static atomic_bool checked;
    char plugin[PATH_MAX];
    if (atomic_exchange(&checked, true) || !(named_by_user(plugin) || found_by_default(plugin)) ||
        !strcasecmp(plugin, "none"))
        return;
    if (!kt_core_is_traced()) {
        dprintf(STDERR_FILENO,
                "kerntrace: this process is not traced, but " VARIABLE " names kerntrace, so %s is "
                "off. To keep it, start the job with " VARIABLE "=%s\n",
                plugin, plugin);
        return;
    }
    dprintf(STDERR_FILENO,
            "kerntrace: NCCL loads one profiler plugin, so %s is off in this run. To keep it, and "
            "trace only NCCL's calls and kernels: kerntrace run -- env " VARIABLE "=%s PROGRAM\n",
            plugin, plugin);
}
