/* Does what each line of its input says, and then prints its pid: "mark NAME", "push NAME", "pop",
 * "pause", "resume", "steps COUNT", "overlap COUNT", "sleep MS", "die", or "fork", after which the
 * child goes on. "child ORDERS" and "exec ORDERS" pass on the rest of the line, with ';' between
 * the orders. So does "later ORDERS", whose child waits for "join". */
#include <kerntrace/annotate.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int gate[2];

static void steps(long count)
{
    for (long step = 0; step < count; step++) {
        kt_range_push(NULL, "step");
        kt_range_push(NULL, "work");
        kt_range_pop(NULL);
        kt_range_pop(NULL);
    }
}

static void overlap(long count)
{
    for (long step = 0; step < count; step++) {
        uint64_t first = kt_range_start(NULL, "step"), second = kt_range_start(NULL, "step");
        kt_range_end(first);
        kt_range_end(second);
    }
}

static void obey(char *orders);

static void start_child(char *orders, bool waits)
{
    if (waits && pipe(gate) != 0)
        exit(1);
    pid_t child = fork();
    if (!child) {
        if (waits && read(gate[0], &(char){0}, 1) != 1)
            exit(1);
        obey(orders);
        /* exit would rewind an input that is a file, which the parent shares. */
        _exit(0);
    }
    if (!waits)
        waitpid(child, NULL, 0);
}

static void obey_one(const char *verb, const char *word)
{
    if (!strcmp(verb, "mark"))
        kt_mark(NULL, word);
    else if (!strcmp(verb, "push"))
        kt_range_push(NULL, word);
    else if (!strcmp(verb, "pop"))
        kt_range_pop(NULL);
    else if (!strcmp(verb, "pause"))
        kt_pause();
    else if (!strcmp(verb, "resume"))
        kt_resume();
    else if (!strcmp(verb, "steps"))
        steps(strtol(word, NULL, 10));
    else if (!strcmp(verb, "overlap"))
        overlap(strtol(word, NULL, 10));
    else if (!strcmp(verb, "sleep"))
        usleep(1000 * (useconds_t)strtol(word, NULL, 10));
    else if (!strcmp(verb, "die"))
        raise(SIGKILL);
    else if (!strcmp(verb, "join") && (write(gate[1], "", 1) != 1 || wait(NULL) < 0))
        exit(1);
    else if (!strcmp(verb, "fork") && fork())
        exit(wait(NULL) < 0);
}

static void obey(char *orders)
{
    while (orders) {
        bool is_later = !strncmp(orders, "later ", 6);
        if (is_later || !strncmp(orders, "child ", 6)) {
            start_child(orders + 6, is_later);
            return;
        }
        if (!strncmp(orders, "exec ", 5))
            exit(execl("/proc/self/exe", "puppet", orders + 5, NULL));
        char *word = strsep(&orders, ";");
        const char *verb = strsep(&word, " ");
        obey_one(verb, word ? word : "");
    }
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        obey(argv[1]);
        return 0;
    }
    for (char line[1024]; fgets(line, sizeof line, stdin);) {
        obey(strtok(line, "\n"));
        printf("%d\n", getpid());
        fflush(stdout);
    }
    return 0;
}
