/* Measures one thread that calls the client, either flat out or at intervals beside libuuid.
 * daemon/test/conformance/README.md defines its arguments and output. */
#include <idgen.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <uuid/uuid.h>

enum { CALLS_PER_CLOCK_READ = 4096, MAX_SAMPLES = 1 << 20 };
static const double warm_up_seconds = 0.2;
static const char usage[] =
    "usage: bench SECONDS | paced WARM_SECONDS SECONDS INTERVAL_MS BURST [WORK]";

enum work { ID, UUID4, UUID7, OBJECT_ID, TOKEN, WORKS };

static int64_t now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static double seconds_since(int64_t start_ns) { return (double)(now_ns() - start_ns) / 1e9; }

static void die(const char *message) {
    (void)fprintf(stderr, "%s\n", message);
    exit(1);
}

static double number(const char *text) {
    char *rest;
    double value = strtod(text, &rest);
    if (*rest || rest == text || !(value >= 0)) die(usage);
    return value;
}

/* Draws IDs, checks that they rise from `last`, and returns the highest. */
static uint64_t draw(idgen_client *client, int count, uint64_t last) {
    idgen_error error;
    for (int i = 0; i < count; i++) {
        uint64_t id;
        if (idgen_next(client, &id, &error) != IDGEN_OK) die(error.message);
        if (id <= last) die("the IDs do not rise");
        last = id;
    }
    return last;
}

static void make_random(idgen_client *client, enum work work, int count) {
    idgen_uuid uuid;
    idgen_object_id object_id;
    char token[33];
    idgen_error error;
    for (int i = 0; i < count; i++) {
        idgen_status status = work == UUID4   ? idgen_next_uuid4(client, &uuid, &error)
                              : work == UUID7 ? idgen_next_uuid7(client, &uuid, &error)
                              : work == TOKEN ? idgen_next_token(client, 32, NULL, token, &error)
                                              : idgen_next_object_id(client, &object_id, &error);
        if (status != IDGEN_OK) die(error.message);
    }
}

static enum work work_named(const char *name) {
    static const char *const names[WORKS] = {"id", "uuid4", "uuid7", "objectid", "token"};
    enum work work = ID;
    while (strcmp(names[work], name) != 0)
        if (++work == WORKS) die(usage);
    return work;
}

static double per_second(idgen_client *client, double seconds) {
    uint64_t last = 0;
    double calls = 0;
    int64_t start = now_ns();
    do {
        last = draw(client, CALLS_PER_CLOCK_READ, last);
        calls += CALLS_PER_CLOCK_READ;
    } while (seconds_since(start) < seconds);
    return calls / seconds_since(start);
}

static int compare(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static void print_summary(const char *name, double *samples, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++) sum += samples[i];
    qsort(samples, count, sizeof *samples, compare);
    printf("\"%s_median_ns\":%.0f,\"%s_mean_ns\":%.0f", name, samples[count / 2], name,
           sum / (double)count);
}

static void paced(idgen_client *client, double warm, double seconds, double interval_ms, int burst,
                  enum work work) {
    static double id_samples[MAX_SAMPLES], uuid_samples[MAX_SAMPLES];
    int64_t half_ns = (int64_t)(interval_ms * 1e6 / 2);
    struct timespec half = {.tv_sec = half_ns / 1000000000, .tv_nsec = half_ns % 1000000000};
    size_t count = 0;
    uint64_t last = 0;
    int64_t start = now_ns();
    while (count == 0 || (count < MAX_SAMPLES && seconds_since(start) < warm + seconds)) {
        bool is_warm = seconds_since(start) >= warm;
        nanosleep(&half, NULL);
        int64_t before = now_ns();
        if (work == ID)
            last = draw(client, burst, last);
        else
            make_random(client, work, burst);
        id_samples[count] = (double)(now_ns() - before) / burst;

        uuid_t uuid;
        nanosleep(&half, NULL);
        before = now_ns();
        for (int i = 0; i < burst; i++) uuid_generate_random(uuid);
        uuid_samples[count] = (double)(now_ns() - before) / burst;
        if (is_warm) count++;
    }
    printf("{");
    print_summary("idgen", id_samples, count);
    printf(",");
    print_summary("uuid", uuid_samples, count);
    printf("}\n");
}

int main(int argc, char **argv) {
    idgen_client *client = idgen_new(NULL);
    if (!client) die("out of memory");
    if (argc == 2) {
        double seconds = number(argv[1]);
        per_second(client, warm_up_seconds);
        printf("{\"per_second\":%.0f}\n", per_second(client, seconds));
    } else if ((argc == 6 || argc == 7) && strcmp(argv[1], "paced") == 0 && number(argv[5]) >= 1) {
        paced(client, number(argv[2]), number(argv[3]), number(argv[4]), (int)number(argv[5]),
              argc == 7 ? work_named(argv[6]) : ID);
    } else {
        die(usage);
    }
    idgen_free(client);
    return 0;
}
