/* Plays a script on the mock CUPTI. A capital is a step of cuda/mock_work.c; "p" pauses, "r"
 * resumes, "(" and ")" enclose a range, "z" waits until all is switched off, "n" naps for long
 * enough that it would be, "b" is as "z" inside back-to-back launches that never leave a lull, and
 * "?" prints whether anything is on. */
#include <cupti_callbacks.h>
#include <dlfcn.h>
#include <kerntrace/annotate.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *find(const char *variable, const char *name)
{
    return dlsym(dlopen(getenv(variable), RTLD_NOW), name);
}

int main(int argc, char **argv)
{
    int (*inject)(void), (*switched_on)(void);
    void (*work)(const char *steps);
    void (*call_back)(CUpti_CallbackDomain domain, CUpti_CallbackId id, void *data);
    find("MOCK_DRIVER", "cuInit");
    *(void **)&inject = find("CUDA_INJECTION64_PATH", "InitializeInjection");
    inject();
    *(void **)&call_back = find("KERNTRACE_CUPTI", "mock_call_back");
    call_back(CUPTI_CB_DOMAIN_RESOURCE, CUPTI_CBID_RESOURCE_CU_INIT_FINISHED,
              &(CUpti_ResourceData){0});
    *(void **)&switched_on = find("KERNTRACE_CUPTI", "mock_switched_on");
    *(void **)&work = find("KERNTRACE_CUPTI", "work");
    for (const char *step = argv[1]; *step; step++) {
        for (int tries = 0; *step == 'z' && switched_on() && tries < 10000; tries++)
            usleep(1000);
        for (int tries = 0; *step == 'b' && switched_on() && tries < 10000; tries++)
            work("B");
        if (*step == 'p')
            kt_pause();
        else if (*step == 'r')
            kt_resume();
        else if (*step == '(')
            kt_range_push(NULL, "step");
        else if (*step == ')')
            kt_range_pop(NULL);
        else if (*step == 'n')
            usleep(100000);
        else if (*step == '?')
            putchar(switched_on() ? '1' : '0');
        else if (*step != 'z' && *step != 'b')
            work((char[]){*step, '\0'});
    }
    return 0;
}
