#include "cli/cli.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The build lists the files in commands/. */
#define KT_ENTRY(name) extern const struct kt_command kt_command_##name;
#include "commands.list"
#undef KT_ENTRY

const struct kt_command *const kt_commands[] = {
#define KT_ENTRY(name) &kt_command_##name,
#include "commands.list"
    NULL,
};

const struct kt_command *kt_command_find(const char *name)
{
    for (size_t i = 0; kt_commands[i]; i++)
        if (!strcmp(kt_commands[i]->name, name))
            return kt_commands[i];
    return NULL;
}

int kt_cli_fail(int exit_status)
{
    kt_warn("%s", kt_message());
    return exit_status;
}

int kt_cli_usage(const struct kt_command *command, const char *format, ...)
{
    char complaint[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    kt_warn("%s\nTry 'kerntrace %s --help'.", complaint, command->name);
    return KT_EXIT_BAD_INPUT;
}

static bool is_whole_name(const char *word, const char *name)
{
    size_t length = strlen(name);
    return !strncmp(word + 2, name, length) && (!word[2 + length] || word[2 + length] == '=');
}

int kt_cli_next_option(const struct kt_command *command, int argc, char **argv, const char *letters,
                       const struct option *options)
{
    bool in_order = letters[0] == '+';
    char quiet_letters[64];
    snprintf(quiet_letters, sizeof quiet_letters, "%s:%s", in_order ? "+" : "", letters + in_order);
    int index = -1;
    int option = getopt_long(argc, argv, quiet_letters, options, &index);
    if (option == -1)
        return option;
    const char *word = argv[optind - 1];
    if (option == ':') {
        kt_cli_usage(command, "%s needs a value", word);
        return '?';
    }
    if (option == '?' && (optopt == 'h' || !strcmp(word, "--help"))) {
        fputs(command->help, stdout);
        exit(kt_cli_finish_output());
    }
    if (option == '?' && optopt && strncmp(word, "--", 2) != 0) {
        kt_cli_usage(command, "unknown option -%c", optopt);
        return '?';
    }
    if (index >= 0 && optarg == word)
        word = argv[optind - 2];
    if (option == '?' || (index >= 0 && !is_whole_name(word, options[index].name))) {
        kt_cli_usage(command, "unknown option %s", word);
        return '?';
    }
    return option;
}

static kt_status parse_time(const char *option, const char *text, int64_t *out, bool *is_bare)
{
    *is_bare = kt_parse_integer(text, 0, INT64_MAX, out) == KT_OK;
    if (*is_bare)
        return KT_OK;
    kt_status status = kt_parse_duration(text, out);
    return status == KT_OK ? KT_OK : kt_explain(status, "%s", option);
}

kt_status kt_cli_cut_option(struct kt_cut *cut, int option, const char *value)
{
    switch (option) {
    case KT_OPTION_FROM:
        return parse_time("--from", value, &cut->from_ns, &cut->from_is_bare);
    case KT_OPTION_TO: {
        kt_status status = parse_time("--to", value, &cut->to_ns, &cut->to_is_bare);
        if (status == KT_OK && !cut->to_ns)
            return kt_fail(KT_ERROR_INVALID, "--to %s leaves nothing of the trace", value);
        return status;
    }
    case KT_OPTION_RANK:
        return kt_patterns_add((char **)&cut->ranks, value);
    case KT_OPTION_RANGE:
        return kt_patterns_add((char **)&cut->ranges, value);
    case KT_OPTION_DOMAIN:
        return kt_patterns_add((char **)&cut->domains, value);
    default:
        return kt_patterns_add((char **)&cut->exclude_domains, value);
    }
}

void kt_cli_cut_free(struct kt_cut *cut)
{
    free((char *)cut->ranks);
    free((char *)cut->ranges);
    free((char *)cut->domains);
    free((char *)cut->exclude_domains);
    *cut = (struct kt_cut){0};
}

int kt_cli_finish_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return 0;
    kt_warn("writing the output: %s", strerror(errno));
    return KT_EXIT_BAD_INPUT;
}
