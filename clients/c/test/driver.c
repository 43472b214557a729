/* Runs the commands of the conformance suite, which daemon/test/conformance/README.md defines. */
#include <idgen.h>

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* NOLINTBEGIN(misc-no-recursion, cert-err33-c): commands nest, and the suite sees failed output. */

enum { MAX_WORDS = 16, MAX_THREADS = 64, MAX_ITEMS = 1 << 24, MAX_TOKEN_SIZE = 129 };

/* A command and its outcome. */
struct job {
    idgen_client *client;
    char *words[MAX_WORDS + 1];
    FILE *out;
    char *values;
    size_t values_size;
    idgen_error error;
    pthread_t thread;
    struct job *next; /* among those in the background */
};

static idgen_client *client;
/* Jobs in the background may never end, so they and their clients stay until the process does. */
static struct job *background;

static int64_t clock_offset_ms;

static bool run(struct job *job, char **words);

/* The linker's --wrap option sends the client's clock readings through here. */
int __real_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
    const int64_t second = 1000000000;
    int result = __real_clock_gettime(clock, time);
    if (result == 0 && clock == CLOCK_REALTIME) {
        int64_t offset = __atomic_load_n(&clock_offset_ms, __ATOMIC_SEQ_CST) * 1000000;
        int64_t shifted = time->tv_sec * second + time->tv_nsec + offset;
        *time = (struct timespec){.tv_sec = shifted / second, .tv_nsec = shifted % second};
    }
    return result;
}

static void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) abort();
    return memory;
}

static struct job *new_job(char **words) {
    struct job *job = allocate(1, sizeof *job);
    job->client = client;
    for (int i = 0; words[i]; i++) job->words[i] = strdup(words[i]);
    job->out = open_memstream(&job->values, &job->values_size);
    return job;
}

static void free_job(struct job *job) {
    for (int i = 0; job->words[i]; i++) free(job->words[i]);
    free(job->values);
    free(job);
}

static void *work(void *argument) {
    struct job *job = argument;
    run(job, job->words);
    fclose(job->out);
    return NULL;
}

static struct job *start(char **words) {
    struct job *job = new_job(words);
    if (pthread_create(&job->thread, NULL, work, job)) abort();
    return job;
}

static bool number(struct job *job, const char *word, uint64_t limit, uint64_t *value) {
    errno = 0;
    *value = strtoull(word, NULL, 10);
    if (errno == 0 && *value <= limit) return true;
    job->error = (idgen_error){IDGEN_ARGUMENT, "the argument does not fit the parameter"};
    return false;
}

static bool is(char **words, const char *name) { return words[0] && strcmp(words[0], name) == 0; }

static void list_numbers(struct job *job, char **words, size_t count) {
    uint64_t *values = allocate(count, sizeof *values), argument;
    if (is(words, "next")) idgen_next(job->client, values, &job->error);
    if (is(words, "take")) idgen_take(job->client, values, count, &job->error);
    if (is(words, "sequence"))
        count == 1 ? idgen_next_in_sequence(job->client, words[1], values, &job->error)
                   : idgen_sequence(job->client, words[1], values, count, &job->error);
    if (is(words, "scoped"))
        count == 1
            ? idgen_next_in_scope(job->client, words[1], words[2], values, &job->error)
            : idgen_scoped_sequence(job->client, words[1], words[2], values, count, &job->error);
    if (is(words, "after") && number(job, words[1], UINT64_MAX, &argument))
        idgen_after(job->client, argument, values, &job->error);
    if (is(words, "shard") && number(job, words[1], UINT32_MAX, &argument))
        count == 1 ? idgen_next_in_shard(job->client, (uint32_t)argument, values, &job->error)
                   : idgen_shard_ids(job->client, (uint32_t)argument, values, count, &job->error);
    for (size_t i = 0; i < count; i++) fprintf(job->out, " %" PRIu64, values[i]);
    free(values);
}

static void list_keys(struct job *job, char **words, size_t count) {
    idgen_key *keys = allocate(count, sizeof *keys);
    count == 1 ? idgen_next_key(job->client, words[1], keys, &job->error)
               : idgen_keys(job->client, words[1], keys, count, &job->error);
    for (size_t i = 0; i < count; i++)
        fprintf(job->out, " %s@%" PRIu64, keys[i].text, keys[i].expires_ms);
    free(keys);
}

static void list_uuids(struct job *job, char **words, size_t count) {
    char text[IDGEN_UUID_TEXT_SIZE];
    idgen_uuid *uuids = allocate(count, sizeof *uuids);
    if (count == 1)
        (is(words, "uuid4") ? idgen_next_uuid4 : idgen_next_uuid7)(job->client, uuids, &job->error);
    else
        (is(words, "uuid4") ? idgen_uuid4 : idgen_uuid7)(job->client, uuids, count, &job->error);
    for (size_t i = 0; i < count; i++) fprintf(job->out, " %s", idgen_format_uuid(&uuids[i], text));
    free(uuids);
}

static void list_object_ids(struct job *job, char **words, size_t count) {
    (void)words;
    char text[IDGEN_OBJECT_ID_TEXT_SIZE];
    idgen_object_id *ids = allocate(count, sizeof *ids);
    count == 1 ? idgen_next_object_id(job->client, ids, &job->error)
               : idgen_object_ids(job->client, ids, count, &job->error);
    for (size_t i = 0; i < count; i++)
        fprintf(job->out, " %s", idgen_format_object_id(&ids[i], text));
    free(ids);
}

static void list_tokens(struct job *job, char **words, size_t count) {
    uint64_t length;
    if (!number(job, words[2], SIZE_MAX, &length)) return;
    char *tokens = allocate(count, length < MAX_TOKEN_SIZE ? length + 1 : 1);
    const char *alphabet = strcmp(words[3], "-") == 0 ? NULL : words[3];
    idgen_status status =
        count == 1 ? idgen_next_token(job->client, length, alphabet, tokens, &job->error)
                   : idgen_tokens(job->client, length, alphabet, tokens, count, &job->error);
    if (status == IDGEN_OK)
        for (size_t i = 0; i < count; i++) fprintf(job->out, " %s", tokens + i * (length + 1));
    free(tokens);
}

static void list_info(struct job *job, char **words, size_t count) {
    (void)words, (void)count;
    idgen_info info;
    if (idgen_get_info(job->client, &info, &job->error) != IDGEN_OK) return;
    for (const char *pair = info.pairs; *pair; pair += strlen(pair) + 1)
        fprintf(job->out, "%c%s", pair == info.pairs ? ' ' : '\t', pair);
}

static void print_decoded(struct job *job, const idgen_decoded *decoded) {
    fprintf(job->out, " %" PRIu64, decoded->time_ms);
    for (size_t i = 0; i < decoded->field_count; i++)
        fprintf(job->out, " %s=%" PRIu64, decoded->fields[i].name, decoded->fields[i].value);
}

static void use_layout(struct job *job, const idgen_layout *layout, char **words) {
    uint64_t id, lowest, highest;
    idgen_decoded decoded;
    if (is(words, "decode")) {
        if (!number(job, words[1], UINT64_MAX, &id)) return;
        if (idgen_layout_decode(layout, id, &decoded, &job->error) == IDGEN_OK)
            print_decoded(job, &decoded);
        return;
    }
    int64_t from = strtoll(words[1], NULL, 10), to = strtoll(words[2], NULL, 10);
    if (idgen_layout_bounds(layout, from, to, &lowest, &highest, &job->error) == IDGEN_OK)
        fprintf(job->out, " %" PRIu64 " %" PRIu64, lowest, highest);
}

static void use_daemons_layout(struct job *job, char **words, size_t count) {
    (void)count;
    idgen_layout layout;
    if (idgen_get_layout(job->client, &layout, &job->error) == IDGEN_OK)
        use_layout(job, &layout, words);
}

static void use_given_layout(struct job *job, char **words, size_t count) {
    (void)count;
    idgen_layout layout;
    for (char *at = words[1]; (at = strchr(at, '_'));) *at = ' ';
    if (idgen_parse_layout(words[1], &layout, &job->error) != IDGEN_OK) return;
    if (!is(words + 2, "-")) layout.epoch_ms = strtoull(words[2], NULL, 10);
    if (!is(words + 3, "-")) layout.tick_ms = strtoull(words[3], NULL, 10);
    layout.is_unsigned = is(words + 4, "true");
    use_layout(job, &layout, words + 5);
}

static void list_fields(struct job *job, char **words, size_t count) {
    (void)count;
    uint64_t id;
    idgen_decoded decoded;
    if (!number(job, words[1], UINT64_MAX, &id)) return;
    if (idgen_decode(job->client, id, &decoded, &job->error) == IDGEN_OK)
        print_decoded(job, &decoded);
}

static void repeat(struct job *job, char **words, size_t count) {
    while (count > 0 && run(job, words + 2)) count--;
}

static void parallel(struct job *job, char **words, size_t count) {
    struct job *parts[MAX_THREADS];
    if (count > MAX_THREADS) abort();
    for (size_t i = 0; i < count; i++) parts[i] = start(words + 2);
    for (size_t i = 0; i < count; i++) {
        pthread_join(parts[i]->thread, NULL);
        fprintf(job->out, "%s%s", i > 0 ? " /" : "", parts[i]->values);
        if (parts[i]->error.status) job->error = parts[i]->error;
        free_job(parts[i]);
    }
}

static void start_in_background(struct job *job, char **words, size_t count) {
    (void)job, (void)count;
    struct job *started = start(words + 1);
    pthread_detach(started->thread);
    started->next = background;
    background = started;
}

static void release_client(void) {
    if (!background || background->client != client) idgen_free(client);
}

static void open_client(struct job *job, char **words, size_t count) {
    (void)count;
    uint64_t timeout_ms, max_age_ms;
    if (!number(job, words[1], UINT32_MAX, &timeout_ms)) return;
    if (!number(job, words[2], UINT32_MAX, &max_age_ms)) return;
    release_client();
    client = idgen_new(words[3]);
    idgen_set_timeout_ms(client, (uint32_t)timeout_ms);
    idgen_set_max_age_ms(client, (uint32_t)max_age_ms);
}

static void set_clock(struct job *job, char **words, size_t count) {
    (void)job, (void)count;
    __atomic_store_n(&clock_offset_ms, strtoll(words[1], NULL, 10), __ATOMIC_SEQ_CST);
}

static const struct command {
    const char *name;
    int count_word; /* where its N stands; 0 if it has none */
    void (*run)(struct job *job, char **words, size_t count);
} commands[] = {
    {"open", 0, open_client},
    {"clock", 0, set_clock},
    {"next", 0, list_numbers},
    {"after", 0, list_numbers},
    {"take", 1, list_numbers},
    {"shard", 2, list_numbers},
    {"sequence", 2, list_numbers},
    {"scoped", 3, list_numbers},
    {"keys", 2, list_keys},
    {"uuid4", 1, list_uuids},
    {"uuid7", 1, list_uuids},
    {"objectid", 1, list_object_ids},
    {"tokens", 1, list_tokens},
    {"info", 0, list_info},
    {"decode", 0, list_fields},
    {"bounds", 0, use_daemons_layout},
    {"layout", 0, use_given_layout},
    {"repeat", 1, repeat},
    {"parallel", 1, parallel},
    {"background", 0, start_in_background},
    {NULL, 0, NULL},
};

static bool run(struct job *job, char **words) {
    const struct command *command = commands;
    while (command->name && !is(words, command->name)) command++;
    if (!command->name) abort();
    uint64_t count = 1;
    if (!command->count_word || number(job, words[command->count_word], MAX_ITEMS, &count))
        command->run(job, words, count);
    return job->error.status == IDGEN_OK;
}

static void print_error(idgen_error *error) {
    static const char *const kinds[] = {
        [IDGEN_BAD_REQUEST] = "BAD_REQUEST",
        [IDGEN_UNSUPPORTED] = "UNSUPPORTED",
        [IDGEN_NOT_FOUND] = "NOT_FOUND",
        [IDGEN_NO_LEASE] = "NO_LEASE",
        [IDGEN_CLOCK] = "CLOCK",
        [IDGEN_BUSY] = "BUSY",
        [IDGEN_STORE] = "STORE",
        [IDGEN_EXHAUSTED] = "EXHAUSTED",
        [IDGEN_BLOCKED] = "BLOCKED",
        [IDGEN_CONNECTION] = "CONNECTION",
        [IDGEN_TIMEOUT] = "TIMEOUT",
        [IDGEN_PROTOCOL] = "PROTOCOL",
        [IDGEN_ARGUMENT] = "ARGUMENT",
        [IDGEN_SYSTEM] = "SYSTEM",
    };
    for (char *at = error->message; (at = strchr(at, '\n'));) *at = ' ';
    if (kinds[error->status])
        printf("error %s %s\n", kinds[error->status], error->message);
    else
        printf("error STATUS_%d %s\n", (int)error->status, error->message);
}

static void answer(char **words) {
    if (is(words, "fork")) {
        int status = -1;
        pid_t child = fork();
        if (child == 0) {
            answer(words + 1);
            _exit(0);
        }
        if (waitpid(child, &status, 0) < 0 || status != 0) abort();
        return;
    }
    struct job *job = new_job(words);
    work(job);
    if (job->error.status)
        print_error(&job->error);
    else
        printf("ok%s\n", job->values);
    fflush(stdout);
    free_job(job);
}

int main(void) {
    client = idgen_new(NULL);
    char *line = NULL;
    size_t capacity = 0;
    while (getline(&line, &capacity, stdin) > 0) {
        line[strcspn(line, "\n")] = '\0';
        char *words[MAX_WORDS + 1] = {line};
        for (int i = 1; i < MAX_WORDS && (words[i] = strchr(words[i - 1], ' ')); i++)
            *words[i]++ = '\0';
        answer(words);
    }
    free(line);
    release_client();
    return 0;
}

/* NOLINTEND(misc-no-recursion, cert-err33-c) */
