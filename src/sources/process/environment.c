#include "sources/process/environment.h"

#include <paths.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/settings.h"
#include "base/vector.h"

enum {
    MOST_ARGUMENT_BYTES = 128 << 10 /* Linux's limit, with the smallest pages */
};

struct variable {
    char *entry;      /* NAME=value */
    size_t name_size; /* with the '=' */
    bool is_list;     /* our value joins the child's own */
};

static KT_VECTOR(struct variable) saved;

static void save(const char *name, size_t length, const char *value, bool is_list)
{
    struct variable variable = {.name_size = length + 1, .is_list = is_list};
    if (kt_vector_reserve(&saved, saved.count + 1) &&
        asprintf(&variable.entry, "%.*s=%s", (int)length, name, value) >= 0)
        saved.items[saved.count++] = variable;
}

void kt_environment_save(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals && !strncmp(*entry, KT_ENV_PREFIX, strlen(KT_ENV_PREFIX)))
            save(*entry, (size_t)(equals - *entry), equals + 1, false);
    }
    for (const struct kt_hook *hook = kt_hooks; hook < kt_hooks + kt_hook_count; hook++) {
        const char *value = kt_setting(hook->variable);
        const char *ours = value ? strstr(value, "libkerntrace") : NULL;
        if (!ours)
            continue;
        /* Only our entry: the parent chose not to pass on the user's. */
        while (ours > value && !(hook->is_list && ours[-1] == ':'))
            ours--;
        char entry[4096];
        size_t length = hook->is_list ? strcspn(ours, ":") : strlen(ours);
        snprintf(entry, sizeof entry, "%.*s", (int)length, ours);
        save(hook->variable, strlen(hook->variable), entry, hook->is_list);
    }
    /* AddressSanitizer otherwise refuses to start beside a preloaded library. */
    save("ASAN_OPTIONS", strlen("ASAN_OPTIONS"), "verify_asan_link_order=0", true);
}

static const char *entry_in(char *const *environment, const char *name_and_equals)
{
    for (char *const *entry = environment; entry && *entry; entry++)
        if (!strncmp(*entry, name_and_equals, strlen(name_and_equals)))
            return *entry;
    return NULL;
}

static bool needs_restoring(char *const *environment)
{
    const char *trace = entry_in(environment, KT_ENV_TRACE "=");
    if (!trace)
        return true;
    /* Scripts often replace LD_PRELOAD, say with an allocator. */
    const char *preload = entry_in(environment, "LD_PRELOAD=");
    if (preload && strstr(preload, "libkerntrace"))
        return false;
    /* Another trace is a nested run's, and an empty one is how a child opts out. */
    for (size_t i = 0; i < saved.count; i++)
        if (!strcmp(saved.items[i].entry, trace))
            return true;
    return false;
}

size_t kt_environment_room(char *const *environment)
{
    if (!saved.count || !needs_restoring(environment))
        return 0;
    size_t pointers = saved.count + 1, bytes = 0;
    for (char *const *entry = environment; entry && *entry; entry++, pointers++) {
        for (const struct variable *ours = saved.items; ours < saved.items + saved.count; ours++)
            if (ours->is_list && !strncmp(*entry, ours->entry, ours->name_size))
                bytes += strlen(*entry) + strlen(ours->entry) + 2;
    }
    return pointers + bytes / sizeof(char *) + 1;
}

char *const *kt_environment_restore(char *const *environment, char **room)
{
    size_t count = 0;
    for (; environment && environment[count]; count++)
        room[count] = environment[count];
    char *text = (char *)(room + count + saved.count + 1);
    for (const struct variable *ours = saved.items; ours < saved.items + saved.count; ours++) {
        size_t at = 0;
        while (at < count && strncmp(room[at], ours->entry, ours->name_size) != 0)
            at++;
        const char *value = ours->entry + ours->name_size;
        if (at == count) {
            room[count++] = ours->entry;
        } else if (ours->is_list && !strstr(room[at], value)) {
            char *joined = text;
            text = stpcpy(stpcpy(stpcpy(text, room[at]), room[at][ours->name_size] ? ":" : ""),
                          value) +
                   1;
            room[at] = joined;
        }
    }
    room[count] = NULL;
    return room;
}

static void put_quoted(const char *text, FILE *out)
{
    fputc('\'', out);
    for (; *text; text++) {
        if (*text == '\'')
            fputs("'\\'", out);
        fputc(*text, out);
    }
    fputc('\'', out);
}

static bool is_shell_variable(const char *entry)
{
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
    return entry[strspn(entry, letters)] == '=';
}

/* The command gets a second shell, since the first has started without our library. */
static void put_command(const char *command, char *const *before, char *const *after, FILE *out)
{
    for (; *after; after++) {
        if (before && *before && *before++ == *after)
            continue;
        if (!is_shell_variable(*after))
            continue;
        fputs("export ", out);
        put_quoted(*after, out);
        fputs("; ", out);
    }
    fputs("exec " _PATH_BSHELL " -c -- ", out);
    put_quoted(command, out);
    fputs(" \"$0\"", out);
}

char *kt_environment_wrap(const char *command, char *const *environment, size_t room)
{
    char *text = NULL, **restored = calloc(room, sizeof *restored);
    size_t size = 0;
    FILE *out = restored ? open_memstream(&text, &size) : NULL;
    bool made = out;
    if (out) {
        put_command(command, environment, kt_environment_restore(environment, restored), out);
        made = !ferror(out);
        made &= fclose(out) == 0;
    }
    free(restored);
    if (made && size < MOST_ARGUMENT_BYTES)
        return text;
    free(text);
    return NULL;
}
