#include <string.h>

#include "cli/cli.h"

static void print_overview(FILE *out)
{
    fputs("Usage: kerntrace COMMAND [ARGS]\n\n"
          "Traces and profiles programs that use accelerators. Start with:\n"
          "  kerntrace run -- PROGRAM [ARGS]\n\nCommands:\n",
          out);
    for (size_t i = 0; kt_commands[i]; i++)
        fprintf(out, "  %-10s %s\n", kt_commands[i]->name, kt_commands[i]->summary);
    fputs(
        "\n'kerntrace COMMAND --help' explains one, and 'kerntrace --version' gives the release.\n",
        out);
}

int main(int argc, char **argv)
{
    const struct kt_command *rocprof = kt_command_find("rocprof");
    if (rocprof && argc > 0 && !strcmp(basename(argv[0]), "rocprof"))
        return rocprof->run(argc, argv);
    if (argc < 2) {
        print_overview(stderr);
        return KT_EXIT_BAD_INPUT;
    }
    if (!strcmp(argv[1], "--version")) {
        puts("kerntrace " KT_VERSION);
        return kt_cli_finish_output();
    }
    bool help = !strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h");
    if (help && argc == 2) {
        print_overview(stdout);
        return kt_cli_finish_output();
    }
    const char *name = argv[help ? 2 : 1];
    const struct kt_command *command = kt_command_find(name);
    if (!command) {
        kt_warn("there is no command '%s'\nTry 'kerntrace --help'.", name);
        return KT_EXIT_BAD_INPUT;
    }
    if (!help)
        return command->run(argc - 1, argv + 1);
    fputs(command->help, stdout);
    return kt_cli_finish_output();
}
