/* What is particular to C. The conformance suite covers what all clients share.
 * Each test runs in a process of its own, and works the daemon's end of the socket by hand. */
#define _GNU_SOURCE /* for _Fork */

#include <idgen.h>

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : failed(__LINE__, #condition))

enum { PATIENCE_SECONDS = 60, LANE = 10 };

static struct sockaddr_un address = {.sun_family = AF_UNIX};
static int listener;
static idgen_client *client;
static volatile sig_atomic_t signalled, batches_are_large;

static void failed(int line, const char *condition) {
    (void)fprintf(stderr, "%s:%d: %s\n", __FILE__, line, condition);
    _exit(1);
}

/* The linker's --wrap option sends the client's calls through these. */

static time_t frozen_second;
static bool entropy_fails;

int __real_clock_gettime(clockid_t clock, struct timespec *time);
int __wrap_clock_gettime(clockid_t clock, struct timespec *time) {
    if (clock != CLOCK_REALTIME || !frozen_second) return __real_clock_gettime(clock, time);
    *time = (struct timespec){.tv_sec = frozen_second};
    return 0;
}

int __real_getentropy(void *bytes, size_t size);
int __wrap_getentropy(void *bytes, size_t size) {
    errno = ENOSYS;
    return entropy_fails ? -1 : __real_getentropy(bytes, size);
}

/* Processes and threads */

static pid_t spawn_by(pid_t (*make_child)(void), void (*work)(void)) {
    pid_t child = make_child();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(PATIENCE_SECONDS);
        work();
        _exit(0);
    }
    return child;
}

static pid_t spawn(void (*work)(void)) { return spawn_by(fork, work); }

static pid_t raw_clone(void) { return (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0); }

static bool succeeds(pid_t child) {
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

/* A call on a thread of its own. */
struct caller {
    bool of_sequence; /* and not of idgen_next */
    uint64_t after;   /* for idgen_after, unless 0 */
    pthread_t thread;
    idgen_status status;
    uint64_t value;
};

static void *call(void *argument) {
    struct caller *caller = argument;
    if (caller->of_sequence)
        caller->status = idgen_sequence(client, "orders", &caller->value, 1, NULL);
    else if (caller->after)
        caller->status = idgen_after(client, caller->after, &caller->value, NULL);
    else
        caller->status = idgen_next(client, &caller->value, NULL);
    return NULL;
}

static void start(struct caller *caller) {
    CHECK(pthread_create(&caller->thread, NULL, call, caller) == 0);
}

static uint64_t finish(struct caller *caller) {
    CHECK(pthread_join(caller->thread, NULL) == 0);
    CHECK(caller->status == IDGEN_OK);
    return caller->value;
}

static uint64_t next(void) {
    uint64_t id = 0;
    CHECK(idgen_next(client, &id, NULL) == IDGEN_OK);
    return id;
}

/* The daemon's end */

static int await_request(int peer) {
    uint8_t request[64];
    CHECK(read(peer, request, sizeof request) >= 8);
    return peer;
}

/* Passes over a lane's connection, which a client makes once it has run for 100 ms. */
static int await_first_request(void) {
    for (;;) {
        uint8_t request[64];
        int peer = accept(listener, NULL, NULL);
        CHECK(read(peer, request, sizeof request) >= 8);
        if (request[1] != LANE) return peer;
    }
}

static void reply(int peer, uint8_t first, uint8_t length) {
    uint8_t frame[24] = {[0] = 0xD1, [7] = 16, [15] = first, [19] = length, [23] = 1};
    CHECK(write(peer, frame, sizeof frame) == sizeof frame);
}

/* Leaves the ID 3 in the client's batch, and returns the daemon's end of its connection. */
static int prefetch_one(void) {
    struct caller caller = {0};
    start(&caller);
    int peer = await_first_request();
    reply(peer, 1, 1);
    CHECK(finish(&caller) == 1);
    start(&caller);
    reply(await_request(peer), 2, 2);
    CHECK(finish(&caller) == 2);
    return peer;
}

/* Has the client ask for a lane within `work`, which then gets the ID 2 in a round trip. Returns
 * the daemon's end of the lane's connection. */
static int await_ask(void *(*work)(void *)) {
    struct caller caller = {0};
    start(&caller);
    int peer = await_first_request();
    reply(peer, 1, 1);
    CHECK(finish(&caller) == 1);

    nanosleep(&(struct timespec){.tv_nsec = 110000000}, NULL); /* until the first ask is due */
    CHECK(pthread_create(&caller.thread, NULL, work, &caller) == 0);
    int lane_peer = await_request(accept(listener, NULL, NULL));
    reply(await_request(peer), 2, 1);
    CHECK(finish(&caller) == 2);
    return lane_peer;
}

/* Grants a lane whose IDs are 201 to 208 for the next 49 days. */
static void grant(int lane_peer) {
    uint8_t frame[56] = {[0] = 0xD1, [7] = 48, [15] = 201, [23] = 8, [32] = 1, [43] = 1, [53] = 8};
    memset(frame + 44, 0xFF, 8); /* tick_ms and renew_ms */
    uint64_t start_ms = ((uint64_t)time(NULL) - 1) * 1000;
    for (int i = 0; i < 8; i++) frame[31 - i] = (uint8_t)(start_ms >> 8 * i);
    CHECK(write(lane_peer, frame, sizeof frame) == sizeof frame);
}

static int client_descriptor(void) {
    for (int fd = 0; fd < 256; fd++) {
        struct sockaddr_un peer = {0};
        socklen_t size = sizeof peer;
        if (getpeername(fd, (struct sockaddr *)&peer, &size) == 0 &&
            strcmp(peer.sun_path, address.sun_path) == 0)
            return fd;
    }
    return -1;
}

static void expect_100(void) {
    CHECK(client_descriptor() == -1);
    CHECK(next() == 100);
    idgen_free(client);
}

static void fork_and_serve(void) {
    pid_t child = spawn(expect_100);
    int peer = await_first_request();
    reply(peer, 100, 1);
    CHECK(succeeds(child));
    close(peer);
}

static void note_signal(int number) {
    (void)number;
    signalled = 1;
}

/* Interrupts a thread every millisecond. */
static void *pester(void *victim) {
    while (pthread_kill(*(pthread_t *)victim, SIGUSR1) == 0)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return NULL;
}

static void start_pestering_this_thread(void) {
    static pthread_t victim, thread;
    victim = pthread_self();
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_signal}, NULL) == 0);
    CHECK(pthread_create(&thread, NULL, pester, &victim) == 0);
}

/* The tests */

static void a_closed_connection_raises_no_sigpipe(void) {
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    close(prefetch_one());
    struct caller caller = {.after = 4};
    start(&caller);
    reply(await_first_request(), 50, 1);
    CHECK(finish(&caller) == 50);
}

static void *reply_after_signals(void *unused) {
    int peer = await_first_request();
    for (int i = 0; i < 20; i++)
        for (signalled = 0; !signalled;) nanosleep(&(struct timespec){.tv_nsec = 100000}, NULL);
    reply(peer, 7, 1);
    return unused;
}

static void signals_do_not_break_a_call(void) {
    pthread_t daemon;
    CHECK(pthread_create(&daemon, NULL, reply_after_signals, NULL) == 0);
    start_pestering_this_thread();
    CHECK(next() == 7);
}

static void signals_do_not_put_off_the_deadline(void) {
    uint64_t id;
    idgen_set_timeout_ms(client, 300);
    start_pestering_this_thread();
    CHECK(idgen_next(client, &id, NULL) == IDGEN_TIMEOUT);
}

static void a_full_backlog_does_not_outlast_the_deadline(void) {
    int waiting = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(listen(listener, 0) == 0);
    CHECK(connect(waiting, (struct sockaddr *)&address, sizeof address) == 0);
    uint64_t id;
    idgen_set_timeout_ms(client, 300);
    CHECK(idgen_next(client, &id, NULL) == IDGEN_CONNECTION);
}

static void the_connection_closes_on_exec(void) {
    prefetch_one();
    CHECK(fcntl(client_descriptor(), F_GETFD) == FD_CLOEXEC);
}

static void a_child_leaves_the_batch_and_the_connection_to_its_parent(void) {
    int peer = prefetch_one();
    fork_and_serve();
    CHECK(next() == 3);
    reply(peer, 4, 1);
    CHECK(next() == 4);
}

static void a_child_works_though_another_thread_had_the_turn(void) {
    struct caller inside = {0};
    start(&inside);
    int peer = await_first_request();
    fork_and_serve();
    reply(peer, 7, 1);
    CHECK(finish(&inside) == 7);
}

/* Takes prefetched IDs without end, and so holds the client's mutex most of the time. */
static void *spin(void *unused) {
    for (;;) next();
    return unused;
}

static void *serve_batches(void *peer) {
    uint8_t frame[24] = {[0] = 0xD1, [7] = 16, [23] = 1}, request[8];
    for (uint32_t batch = 1; read(*(int *)peer, request, sizeof request) > 0; batch++) {
        for (int i = 0; i < 4; i++) frame[8 + i] = (uint8_t)(batch >> (24 - 8 * i));
        memcpy(frame + 16, request + 4, 4);
        CHECK(write(*(int *)peer, frame, sizeof frame) == sizeof frame);
        batches_are_large = request[6] > 0;
    }
    return NULL;
}

static void a_child_works_though_another_thread_held_the_mutex(void) {
    static int peer;
    pthread_t thread;
    peer = prefetch_one();
    CHECK(pthread_create(&thread, NULL, serve_batches, &peer) == 0);
    CHECK(pthread_create(&thread, NULL, spin, NULL) == 0);
    while (!batches_are_large) sched_yield();
    for (int i = 0; i < 40; i++) fork_and_serve();
}

static void a_cancelled_thread_does_not_break_the_client(void) {
    struct caller cancelled = {0};
    start(&cancelled);
    int peer = await_first_request();
    CHECK(pthread_cancel(cancelled.thread) == 0);
    reply(peer, 7, 1);
    CHECK(finish(&cancelled) == 7);
    reply(peer, 8, 1);
    CHECK(next() == 8);
}

static void *call_with_cancellation_pending(void *caller) {
    CHECK(pthread_cancel(pthread_self()) == 0);
    return call(caller);
}

static uint64_t next_with_cancellation_pending(void) {
    struct caller caller = {0};
    CHECK(pthread_create(&caller.thread, NULL, call_with_cancellation_pending, &caller) == 0);
    return finish(&caller);
}

static void keeping_a_lane_is_no_cancellation_point(void) {
    int lane_peer = await_ask(call_with_cancellation_pending);
    grant(lane_peer);
    CHECK(next_with_cancellation_pending() == 201);
    CHECK(next() == 202);
}

static void *fork_with_cancellation_pending(void *child) {
    CHECK(pthread_cancel(pthread_self()) == 0);
    *(pid_t *)child = fork();
    if (*(pid_t *)child == 0) _exit(7);
    return NULL;
}

static void the_fork_handler_is_no_cancellation_point(void) {
    prefetch_one();
    pthread_t thread;
    pid_t child = -1;
    int status = -1;
    CHECK(pthread_create(&thread, NULL, fork_with_cancellation_pending, &child) == 0);
    CHECK(pthread_join(thread, NULL) == 0 && waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 7);
}

static void a_child_closes_all_three_connections_and_leaves_the_lane(void) {
    int lane_peer = await_ask(call);
    grant(lane_peer);
    CHECK(next() == 201);
    struct caller caller = {.of_sequence = true};
    start(&caller);
    reply(await_first_request(), 50, 1);
    CHECK(finish(&caller) == 50);

    fork_and_serve();
    CHECK(next() == 202);
    idgen_free(client);
    uint8_t request[64];
    CHECK(read(lane_peer, request, sizeof request) == 16 && request[15] == 202);
}

/* The children of _Fork and of a raw clone run no fork handlers. */

static void draw_100(void) { CHECK(next() == 100); }

static void take_100(void) {
    uint64_t id = 0;
    CHECK(idgen_take(client, &id, 1, NULL) == IDGEN_OK && id == 100);
}

static void free_client(void) { idgen_free(client); }

static void *serve_100(void *unused) {
    reply(await_first_request(), 100, 1);
    return unused;
}

static void serve_child(pid_t child) {
    pthread_t daemon; /* since a child that fails may never connect */
    CHECK(pthread_create(&daemon, NULL, serve_100, NULL) == 0);
    CHECK(succeeds(child));
    CHECK(pthread_join(daemon, NULL) == 0);
}

static void a_child_without_handlers_leaves_the_batch_and_the_connection(void) {
    int peer = prefetch_one();
    reply(peer, 4, 1); /* for whoever uses the parent's connection next */
    serve_child(spawn_by(_Fork, take_100));
    serve_child(spawn_by(_Fork, draw_100));
    serve_child(spawn_by(raw_clone, draw_100));
    CHECK(next() == 3);
    CHECK(next() == 4);
}

static void a_child_without_handlers_neither_uses_nor_returns_the_lane(void) {
    int lane_peer = await_ask(call);
    grant(lane_peer);
    CHECK(next() == 201);
    serve_child(spawn_by(_Fork, draw_100));
    serve_child(spawn_by(raw_clone, draw_100));
    CHECK(succeeds(spawn_by(_Fork, free_client)));
    CHECK(next() == 202);
    idgen_free(client);
    uint8_t request[64];
    CHECK(read(lane_peer, request, sizeof request) == 16 && request[15] == 202);
}

static int reused_descriptor;

static void expect_reused_descriptor(void) { CHECK(fcntl(reused_descriptor, F_GETFD) >= 0); }

static void reuse_the_descriptor(void) {
    reused_descriptor = client_descriptor();
    CHECK(dup2(STDERR_FILENO, reused_descriptor) >= 0);
    CHECK(succeeds(spawn(expect_reused_descriptor)));
    idgen_free(client);
    expect_reused_descriptor();
}

static void a_child_without_handlers_keeps_a_descriptor_that_it_has_reused(void) {
    prefetch_one();
    CHECK(succeeds(spawn_by(_Fork, reuse_the_descriptor)));
}

static struct random_values {
    idgen_uuid uuid7;
    idgen_object_id object_id;
} * random_values;

static void make_random_values(void) {
    CHECK(idgen_next_uuid7(client, &random_values->uuid7, NULL) == IDGEN_OK);
    CHECK(idgen_next_object_id(client, &random_values->object_id, NULL) == IDGEN_OK);
}

static void make_random_values_in_reverse(void) {
    CHECK(idgen_next_object_id(client, &random_values->object_id, NULL) == IDGEN_OK);
    CHECK(idgen_next_uuid7(client, &random_values->uuid7, NULL) == IDGEN_OK);
}

static void no_child_goes_on_with_its_parents_counters(void) {
    pid_t (*const makers[])(void) = {fork, _Fork, raw_clone};
    enum { PROCESSES = 7 };
    struct random_values *all =
        mmap(NULL, PROCESSES * sizeof *all, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    frozen_second = 1800000000;
    random_values = all;
    make_random_values();
    for (int i = 1; i < PROCESSES; i++) {
        random_values = &all[i];
        CHECK(succeeds(
            spawn_by(makers[i % 3], i % 2 ? make_random_values : make_random_values_in_reverse)));
        for (int j = 0; j < i; j++) {
            CHECK(memcmp(all[i].uuid7.bytes + 6, all[j].uuid7.bytes + 6, 6) != 0);
            CHECK(memcmp(all[i].object_id.bytes + 4, all[j].object_id.bytes + 4, 5) != 0);
        }
    }
}

static void object_ids_change_their_random_bytes_once_a_seconds_counters_are_used(void) {
    static idgen_object_id ids[1 << 12];
    idgen_object_id first, *last = &ids[(1 << 12) - 1];
    frozen_second = 1800000000;
    CHECK(idgen_next_object_id(client, &first, NULL) == IDGEN_OK);
    for (int i = 0; i < 1 << 12; i++) CHECK(idgen_object_ids(client, ids, 1 << 12, NULL) == 0);
    CHECK(memcmp(last[-1].bytes, first.bytes, 9) == 0);
    CHECK(memcmp(last->bytes, first.bytes, 4) == 0 && memcmp(last->bytes, first.bytes, 9) != 0);
    CHECK(memcmp(last->bytes + 9, first.bytes + 9, 3) == 0);
}

static void no_value_is_made_without_random_bytes(void) {
    entropy_fails = true;
    idgen_uuid uuid;
    idgen_object_id object_id;
    char token[33];
    CHECK(idgen_next_uuid4(client, &uuid, NULL) == IDGEN_SYSTEM);
    CHECK(idgen_next_uuid7(client, &uuid, NULL) == IDGEN_SYSTEM);
    CHECK(idgen_next_token(client, 32, NULL, token, NULL) == IDGEN_SYSTEM);
    for (int i = 0; i < 2; i++)
        CHECK(idgen_next_object_id(client, &object_id, NULL) == IDGEN_SYSTEM);
}

static void a_bad_alphabet_is_a_bad_request_as_from_the_daemon(void) {
    char token[33];
    CHECK(idgen_next_token(client, 32, "runes", token, NULL) == IDGEN_BAD_REQUEST);
    CHECK(idgen_next_token(client, 15, NULL, token, NULL) == IDGEN_ARGUMENT);
}

static void returning_a_lane_raises_no_sigpipe(void) {
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    close(await_ask(call));
    idgen_free(client);
}

static void prefetched_ids_do_not_wait_for_a_slow_call(void) {
    int peer = prefetch_one();
    struct caller slow = {.after = 4};
    start(&slow);
    await_request(peer);
    CHECK(next() == 3);
    reply(peer, 50, 1);
    CHECK(finish(&slow) == 50);
}

static void a_longer_max_age_does_not_revive_a_batch_below_the_lane(void) {
    struct caller caller = {0};
    start(&caller);
    int peer = await_first_request();
    reply(peer, 1, 1);
    CHECK(finish(&caller) == 1);
    nanosleep(&(struct timespec){.tv_nsec = 110000000}, NULL); /* until the first ask is due */
    reply(peer, 2, 2);
    CHECK(next() == 2); /* leaves the ID 3 in the batch */
    grant(await_request(accept(listener, NULL, NULL)));

    idgen_set_max_age_ms(client, 100);
    nanosleep(&(struct timespec){.tv_nsec = 110000000}, NULL); /* until the batch is stale */
    CHECK(next() == 201);
    idgen_set_max_age_ms(client, UINT32_MAX);
    CHECK(next() == 202);
}

static void a_refused_after_does_not_cost_the_order(void) {
    static const uint8_t clock[8] = {0xD1, IDGEN_CLOCK}, blocked[8] = {0xD1, IDGEN_BLOCKED};
    close(prefetch_one());
    struct caller ahead = {.after = 200};
    start(&ahead);
    int peer = await_first_request();
    CHECK(write(peer, clock, sizeof clock) == sizeof clock);
    CHECK(write(await_request(peer), blocked, sizeof blocked) == sizeof blocked);
    CHECK(pthread_join(ahead.thread, NULL) == 0 && ahead.status == IDGEN_BLOCKED);

    uint64_t id;
    uint8_t request[64];
    reply(peer, 4, 1);
    CHECK(idgen_take(client, &id, 1, NULL) == IDGEN_OK);
    CHECK(read(peer, request, sizeof request) == 16 && request[15] == 3);
}

static void an_empty_path_means_the_variable(void) {
    CHECK(setenv("IDGEN_SOCKET", address.sun_path, 1) == 0);
    client = idgen_new("");
    prefetch_one();
}

static void a_path_too_long_for_a_socket_is_not_cut(void) {
    char path[200] = "/nonexistent/";
    memset(path + strlen(path), 'x', 150);
    idgen_client *other = idgen_new(path);
    idgen_set_timeout_ms(other, 300);
    uint64_t id;
    idgen_error error;
    CHECK(idgen_next(other, &id, &error) == IDGEN_CONNECTION);
    CHECK(strstr(error.message, path) && strstr(error.message, "too long"));
}

static void *send_long_key(void *unused) {
    uint8_t frame[8 + 8 + sizeof(idgen_key){0}.text + 1] = {[0] = 0xD1, [7] = sizeof frame - 8};
    memset(frame + 16, 'k', sizeof frame - 16);
    frame[sizeof frame - 1] = '\n';
    CHECK(write(await_first_request(), frame, sizeof frame) == sizeof frame);
    return unused;
}

static void a_key_without_room_for_its_nul_is_refused(void) {
    pthread_t daemon;
    CHECK(pthread_create(&daemon, NULL, send_long_key, NULL) == 0);
    idgen_key key;
    CHECK(idgen_keys(client, "links", &key, 1, NULL) == IDGEN_PROTOCOL);
}

static void layouts_that_outgrow_the_result_are_refused(void) {
    static const char *const layouts[] = {
        "time:41,a:1,b:1,c:1,d:1,e:1,f:1,g:1,h:1,i:1",
        "time:41,name_of_16_bytes:10",
        "time:1,counter:64",
        "time:41,counter:18446744073709551615",
    };
    idgen_decoded decoded;
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        idgen_info info = {"epoch_ms=0\0tick_ms=1\0layout=time:41"};
        CHECK(idgen_info_decode(&info, 1, &decoded, NULL) == IDGEN_OK);
        memcpy((char *)idgen_info_value(&info, "layout"), layouts[i], strlen(layouts[i]));
        CHECK(idgen_info_decode(&info, 1, &decoded, NULL) == IDGEN_PROTOCOL);
    }
}

static int run(const char *name, void (*test)(void)) {
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    CHECK(bind(listener, (struct sockaddr *)&address, sizeof address) == 0);
    CHECK(listen(listener, 8) == 0);
    bool passed = succeeds(spawn(test));
    close(listener);
    unlink(address.sun_path);
    printf("%s %s\n", passed ? "ok  " : "FAIL", name);
    return !passed;
}

#define RUN(test) (total++, failures += run(#test, test))

int main(void) {
    char folder[] = "/tmp/idgen-XXXXXX";
    CHECK(mkdtemp(folder));
    CHECK(snprintf(address.sun_path, sizeof address.sun_path, "%s/s", folder) > 0);
    client = idgen_new(address.sun_path);
    idgen_set_timeout_ms(client, UINT32_MAX);
    idgen_set_max_age_ms(client, UINT32_MAX);

    int total = 0, failures = 0;
    RUN(a_closed_connection_raises_no_sigpipe);
    RUN(signals_do_not_break_a_call);
    RUN(signals_do_not_put_off_the_deadline);
    RUN(a_full_backlog_does_not_outlast_the_deadline);
    RUN(the_connection_closes_on_exec);
    RUN(a_child_leaves_the_batch_and_the_connection_to_its_parent);
    RUN(a_child_works_though_another_thread_had_the_turn);
    RUN(a_child_works_though_another_thread_held_the_mutex);
    RUN(a_cancelled_thread_does_not_break_the_client);
    RUN(keeping_a_lane_is_no_cancellation_point);
    RUN(the_fork_handler_is_no_cancellation_point);
    RUN(a_child_closes_all_three_connections_and_leaves_the_lane);
    RUN(a_child_without_handlers_leaves_the_batch_and_the_connection);
    RUN(a_child_without_handlers_neither_uses_nor_returns_the_lane);
    RUN(a_child_without_handlers_keeps_a_descriptor_that_it_has_reused);
    RUN(no_child_goes_on_with_its_parents_counters);
    RUN(object_ids_change_their_random_bytes_once_a_seconds_counters_are_used);
    RUN(no_value_is_made_without_random_bytes);
    RUN(a_bad_alphabet_is_a_bad_request_as_from_the_daemon);
    RUN(returning_a_lane_raises_no_sigpipe);
    RUN(prefetched_ids_do_not_wait_for_a_slow_call);
    RUN(a_longer_max_age_does_not_revive_a_batch_below_the_lane);
    RUN(a_refused_after_does_not_cost_the_order);
    RUN(an_empty_path_means_the_variable);
    RUN(a_path_too_long_for_a_socket_is_not_cut);
    RUN(a_key_without_room_for_its_nul_is_refused);
    RUN(layouts_that_outgrow_the_result_are_refused);
    printf("%d passed, %d failed\n", total - failures, failures);

    idgen_free(client);
    rmdir(folder);
    return failures > 0;
}
