/* Steps of loading, computing and an all-reduce.
 *
 * usage: job SCENE RANK STEPS
 * In the scene "slow", RANK loads for 20 ms more; in "hang" it stays in its fifth load, and in
 * "die" it is killed there. "halo", "test" and "probe" are as "slow", but each rank then waits or
 * polls for a message from the next. In "overlap", RANK is as slow, but a non-blocking all-reduce
 * spans the step. Any other scene is even. */
#include <kerntrace/annotate.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static int exchanges(const char *scene)
{
    return !strcmp(scene, "halo") || !strcmp(scene, "test") || !strcmp(scene, "probe");
}

static void load(const char *scene, int is_chosen, int step)
{
    int stops = step == 4 && (!strcmp(scene, "hang") || !strcmp(scene, "die"));
    kt_range_push(NULL, "load");
    if (stops) {
        printf("%d\n", getpid());
        fflush(stdout);
    }
    if (stops && is_chosen && !strcmp(scene, "die")) {
        usleep(300000);
        raise(SIGKILL);
    }
    if (stops && is_chosen)
        pause();
    int is_uneven = !strcmp(scene, "slow") || !strcmp(scene, "overlap") || exchanges(scene);
    usleep(is_chosen && is_uneven ? 21000 : 1000);
    kt_range_pop(NULL);
}

static void exchange(const char *scene, int rank)
{
    int ranks, found = 0, received;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Isend(&rank, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
    while (!strcmp(scene, "probe") && !found)
        MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &found, statuses);
    MPI_Irecv(&received, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
    while (!strcmp(scene, "test") && !found)
        MPI_Testall(2, requests, &found, statuses);
    MPI_Waitall(2, requests, statuses);
}

int main(int count, char **words)
{
    int rank, sum;
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (count != 4)
        MPI_Abort(MPI_COMM_WORLD, 2);
    if (rank == 0)
        usleep(100000); /* skew at start-up, which is no straggling */
    for (int step = 0; step < strtol(words[3], NULL, 10); step++) {
        kt_range_push(NULL, "step");
        MPI_Request request;
        int overlaps = !strcmp(words[1], "overlap");
        if (overlaps)
            MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        load(words[1], rank == strtol(words[2], NULL, 10), step);
        kt_range_push(NULL, "compute");
        for (double until = cpu_seconds() + 0.002; cpu_seconds() < until;)
            continue;
        kt_range_pop(NULL);
        if (exchanges(words[1]))
            exchange(words[1], rank);
        if (overlaps)
            MPI_Wait(&request, MPI_STATUS_IGNORE);
        else
            MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        kt_range_pop(NULL);
    }
    return MPI_Finalize();
}
