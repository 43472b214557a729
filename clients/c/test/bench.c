/* Measures one thread that calls idgen_next once per ID. Its argument is the number of seconds. */
#include <idgen.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { CALLS_PER_CLOCK_READ = 4096 };
static const double warm_up_seconds = 0.2;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void die(const char *message) {
    (void)fprintf(stderr, "%s\n", message);
    exit(1);
}

static double per_second(idgen_client *client, double seconds) {
    idgen_error error;
    uint64_t id, last = 0;
    double calls = 0, start = now();
    while (now() - start < seconds) {
        for (int i = 0; i < CALLS_PER_CLOCK_READ; i++) {
            if (idgen_next(client, &id, &error) != IDGEN_OK) die(error.message);
            if (id <= last) die("the IDs do not rise");
            last = id;
        }
        calls += CALLS_PER_CLOCK_READ;
    }
    return calls / (now() - start);
}

int main(int argc, char **argv) {
    double seconds = argc == 2 ? strtod(argv[1], NULL) : 0;
    if (seconds <= 0) die("usage: bench SECONDS");
    idgen_client *client = idgen_new(NULL);
    if (!client) die("out of memory");
    per_second(client, warm_up_seconds);
    printf("{\"per_second\":%.0f}\n", per_second(client, seconds));
    idgen_free(client);
    return 0;
}
