/* The whole client is this one file, so that a project can copy it in. From the top: state, forks,
 * the socket, replies, calls, and the functions of idgen.h. */
#ifndef _POSIX_C_SOURCE
#define _POSIX_C_SOURCE 200809L
#endif

#include "idgen.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum op { INFO = 1, IDS, SHARD_IDS, SEQUENCE, KEYS, UUID4, UUID7, OBJECT_ID, TOKENS };

enum {
    MAGIC = 0xD1,
    HEADER_SIZE = 8,
    RUN_SIZE = 16,
    MAX_COUNT = 65536,
    MAX_REQUEST_BODY = 1024,
    MAX_REPLY_BODY = 1 << 20,
    MAX_BATCH = 16384 /* 2 ms of a host's capacity: more would only be dropped as a burst ends */
};

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define LAST_MS UINT64_C(253402300799000) /* every layout ends with the year 9999 */
#define MIN(a, b) ((a) < (b) ? (a) : (b))

/* A cursor in a list of runs. */
struct runs {
    const uint8_t *at, *end;
    uint64_t value, left, step;
};

struct maybe_id {
    bool known;
    uint64_t id;
};

/* One call by a user: any number of requests under one deadline. */
struct call {
    enum op op;
    idgen_status (*attempt)(struct call *); /* adds items; runs in the call's turn */
    const void *body;
    size_t body_size;
    void *items;
    size_t item_size, count, done;
    struct maybe_id after;

    idgen_client *client;
    int64_t deadline;
    idgen_error *error;
    struct call *behind; /* in the client's queue */
};

/* The buffers are part of the client, so that a fork cannot catch one half allocated. Their pages
 * cost nothing until a reply is large enough to touch them. */
struct idgen_client {
    int64_t timeout, max_age;
    idgen_client *next_client;

    /* Never held during I/O, so that a slow call does not hold up prefetched IDs. */
    pthread_mutex_t mutex;
    pthread_cond_t queue_moved;
    struct call *queue; /* the first in it has the turn */
    struct runs batch;
    size_t batch_size; /* as asked for; 0 without a batch */
    int64_t batch_arrived;

    /* For the call that has the turn. */
    int fd;
    bool ordered; /* this connection has delivered IDs, so the daemon keeps the next above them */
    struct maybe_id highest;
    size_t reply_size;

    uint8_t reply[MAX_REPLY_BODY];
    uint8_t batch_bytes[MAX_BATCH * RUN_SIZE];
    char socket[];
};

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec to_timespec(int64_t time) {
    return (struct timespec){.tv_sec = (time_t)(time / SECOND), .tv_nsec = (long)(time % SECOND)};
}

static uint64_t get_number(const uint8_t *bytes, size_t size) {
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++) number = number << 8 | bytes[i];
    return number;
}

static void put_number(uint8_t *bytes, size_t size, uint64_t number) {
    for (; size > 0; number >>= 8) bytes[--size] = (uint8_t)number;
}

#ifdef __GNUC__
__attribute__((format(printf, 3, 4)))
#endif
static idgen_status
fail(idgen_error *error, idgen_status status, const char *format, ...) {
    if (error) {
        va_list arguments;
        va_start(arguments, format);
        (void)vsnprintf(error->message, sizeof error->message, format, arguments);
        va_end(arguments);
        error->status = status;
    }
    return status;
}

/* Forks. A handler resets every client in the child, which spares each ID a getpid system call.
 * The mutex guards the list and each change of an fd, and is held across the fork. */

static pthread_mutex_t clients_mutex = PTHREAD_MUTEX_INITIALIZER;
static idgen_client *clients;
static int atfork_error;

static void lock_clients(void) { pthread_mutex_lock(&clients_mutex); }
static void unlock_clients(void) { pthread_mutex_unlock(&clients_mutex); }

/* Makes the locks anew, since a child lacks the threads that held or awaited the old ones. */
static void reset(idgen_client *client) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&client->queue_moved, &monotonic);
    pthread_condattr_destroy(&monotonic);
    pthread_mutex_init(&client->mutex, NULL);
    client->queue = NULL;
    client->batch_size = 0;
    client->fd = -1;
    client->ordered = client->highest.known = false;
}

static void reset_child(void) {
    for (idgen_client *client = clients; client; client = client->next_client) {
        if (client->fd >= 0) close(client->fd); /* shutdown would end the parent's connection too */
        reset(client);
    }
    unlock_clients();
}

static void watch_forks(void) {
    atfork_error = pthread_atfork(lock_clients, unlock_clients, reset_child);
}

/* The socket. It never blocks, so that only poll waits, and only until the deadline. */

static void disconnect(idgen_client *client) {
    lock_clients();
    if (client->fd >= 0) close(client->fd);
    client->fd = -1;
    unlock_clients();
    client->ordered = false;
}

/* In place of strerror, whose thread-safe form has two signatures. */
static const char *hint(int cause) {
    switch (cause) {
    case ENOENT:
    case ECONNREFUSED:
        return "the daemon is not running there; start `idgen serve`, or set IDGEN_SOCKET";
    case EACCES:
        return "this user may not write to it; see the daemon's --socket-mode and --socket-group";
    case EAGAIN: return "the daemon is not accepting connections; check `idgen status`";
    case EPIPE:
    case ECONNRESET: return "the daemon hung up; check its log";
    case EMFILE: return "this process has too many open files";
    case ENAMETOOLONG: return "the path is too long for a socket; use a shorter one";
    default: return "check the path, and the daemon with `idgen status`";
    }
}

static idgen_status connection_failed(struct call *call, int cause) {
    disconnect(call->client);
    return fail(call->error, IDGEN_CONNECTION, "no connection to %s (errno %d): %s",
                call->client->socket, cause, hint(cause));
}

static idgen_status bad_reply(struct call *call, const char *flaw) {
    disconnect(call->client);
    return fail(call->error, IDGEN_PROTOCOL, "bad reply from %s: %s; is that idgen's socket?",
                call->client->socket, flaw);
}

static idgen_status dial(struct call *call) {
    idgen_client *client = call->client;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(client->socket);
    if (length >= sizeof address.sun_path) return connection_failed(call, ENAMETOOLONG);
    memcpy(address.sun_path, client->socket, length);

    lock_clients();
    client->fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = errno;
    unlock_clients();
    if (client->fd < 0) return connection_failed(call, cause);
    if (connect(client->fd, (struct sockaddr *)&address, sizeof address) < 0)
        return connection_failed(call, errno);
    return IDGEN_OK;
}

/* Sends for POLLOUT, and receives for POLLIN. */
static idgen_status transfer(struct call *call, short direction, uint8_t *bytes, size_t size) {
    struct pollfd peer = {.fd = call->client->fd, .events = direction};
    while (size > 0) {
        ssize_t moved = direction == POLLOUT ? send(peer.fd, bytes, size, MSG_NOSIGNAL)
                                             : recv(peer.fd, bytes, size, 0);
        if (moved > 0) {
            bytes += moved;
            size -= (size_t)moved;
            continue;
        }
        if (moved == 0) return connection_failed(call, ECONNRESET);
        if (errno != EAGAIN && errno != EINTR) return connection_failed(call, errno);
        int64_t left = call->deadline - now();
        if (left <= 0) {
            disconnect(call->client); /* or the late reply would pass for the next one */
            return IDGEN_TIMEOUT;
        }
        if (poll(&peer, 1, (int)MIN(left / MILLISECOND + 1, INT32_MAX)) < 0 && errno != EINTR)
            return connection_failed(call, errno);
    }
    return IDGEN_OK;
}

/* Makes one round trip, and leaves the body of the reply in the client. */
static idgen_status exchange(struct call *call, size_t count, const void *body, size_t body_size) {
    idgen_client *client = call->client;
    uint8_t frame[HEADER_SIZE + MAX_REQUEST_BODY] = {MAGIC, (uint8_t)call->op};
    put_number(frame + 2, 2, body_size);
    put_number(frame + 4, 4, count);
    if (body_size > 0) memcpy(frame + HEADER_SIZE, body, body_size);

    idgen_status status = client->fd < 0 ? dial(call) : IDGEN_OK;
    if (!status) status = transfer(call, POLLOUT, frame, HEADER_SIZE + body_size);
    if (!status) status = transfer(call, POLLIN, frame, HEADER_SIZE);
    if (status) return status;
    client->reply_size = (size_t)get_number(frame + 4, 4);
    if (frame[0] != MAGIC || frame[2] || frame[3] || client->reply_size > MAX_REPLY_BODY)
        return bad_reply(call, "its header is wrong");
    status = transfer(call, POLLIN, client->reply, client->reply_size);
    if (status || frame[1] == IDGEN_OK) return status;
    return fail(call->error, (idgen_status)frame[1], "%.*s", (int)client->reply_size,
                (const char *)client->reply);
}

/* Replies. Each fetch function is the attempt of one kind of call. */

static size_t wanted(const struct call *call) { return MIN(call->count - call->done, MAX_COUNT); }

static void *add_item(struct call *call) {
    return (char *)call->items + call->done++ * call->item_size;
}

static bool next_value(struct runs *runs, uint64_t *value) {
    if (runs->left == 0) {
        if (runs->at == runs->end) return false;
        runs->value = get_number(runs->at, 8);
        runs->left = get_number(runs->at + 8, 4);
        runs->step = get_number(runs->at + 12, 4);
        runs->at += RUN_SIZE;
    }
    *value = runs->value;
    runs->value += runs->step;
    runs->left--;
    return true;
}

/* Checks that the reply holds 1 to count values that rise from floor, and raises that to the last.
 */
static idgen_status check_runs(struct call *call, size_t count, struct maybe_id *floor) {
    const uint8_t *run = call->client->reply, *end = run + call->client->reply_size;
    if (run == end || (end - run) % RUN_SIZE) return bad_reply(call, "it is not a list of runs");
    for (; run < end; run += RUN_SIZE) {
        uint64_t first = get_number(run, 8), length = get_number(run + 8, 4);
        uint64_t last = first + (length - 1) * get_number(run + 12, 4);
        if (length == 0 || length > count) return bad_reply(call, "a run has a wrong length");
        if ((length > 1 && last <= first) || (floor->known && first <= floor->id))
            return bad_reply(call, "its values do not rise");
        count -= (size_t)length;
        *floor = (struct maybe_id){true, last};
    }
    return IDGEN_OK;
}

static void add_values(struct call *call) {
    const uint8_t *reply = call->client->reply;
    struct runs runs = {.at = reply, .end = reply + call->client->reply_size};
    for (uint64_t value; next_value(&runs, &value);) *(uint64_t *)add_item(call) = value;
}

static idgen_status fetch_values(struct call *call) {
    struct maybe_id floor = {0};
    idgen_status status = exchange(call, wanted(call), call->body, call->body_size);
    if (!status) status = check_runs(call, wanted(call), &floor);
    if (!status) add_values(call);
    return status;
}

/* Asks for IDs that rise above all earlier ones, also across connections. */
static idgen_status request_ids(struct call *call, size_t count) {
    idgen_client *client = call->client;
    struct maybe_id own = client->highest;
    bool own_is_higher = own.known && (!call->after.known || own.id > call->after.id);
    struct maybe_id floor = own_is_higher ? own : call->after;
    struct maybe_id sent = client->ordered ? call->after : floor;
    uint8_t body[8];
    put_number(body, sizeof body, sent.id);

    idgen_status status = exchange(call, count, body, sent.known ? sizeof body : 0);
    /* A daemon that restarted with an earlier clock still issues unique IDs. */
    if (status == IDGEN_CLOCK && own_is_higher && !client->ordered) client->highest.known = false;
    if (!status) status = check_runs(call, count, &floor);
    if (status) return status;
    client->highest = floor;
    client->ordered = true;
    return IDGEN_OK;
}

static idgen_status fetch_ids(struct call *call) {
    idgen_status status = request_ids(call, wanted(call));
    if (status) return status;
    pthread_mutex_lock(&call->client->mutex);
    call->client->batch_size = 0; /* what is left of the batch is below these IDs */
    pthread_mutex_unlock(&call->client->mutex);
    add_values(call);
    return IDGEN_OK;
}

/* Hands out a prefetched ID and returns 0, or returns the size of the batch to ask for. */
static size_t use_batch(idgen_client *client, uint64_t *id) {
    size_t size = 1;
    pthread_mutex_lock(&client->mutex);
    if (client->batch_size > 0 && now() - client->batch_arrived < client->max_age)
        size = next_value(&client->batch, id) ? 0 : MIN(2 * client->batch_size, MAX_BATCH);
    pthread_mutex_unlock(&client->mutex);
    return size;
}

static idgen_status fetch_batch(struct call *call) {
    idgen_client *client = call->client;
    /* Another thread may have fetched a batch while this one waited for its turn. */
    size_t size = use_batch(client, call->items);
    if (size > 0) {
        idgen_status status = request_ids(call, size);
        if (status) return status;
        pthread_mutex_lock(&client->mutex);
        const uint8_t *bytes = memcpy(client->batch_bytes, client->reply, client->reply_size);
        client->batch = (struct runs){.at = bytes, .end = bytes + client->reply_size};
        client->batch_size = size;
        client->batch_arrived = now();
        next_value(&client->batch, call->items);
        pthread_mutex_unlock(&client->mutex);
    }
    call->done = 1;
    return IDGEN_OK;
}

/* For UUIDs, ObjectIDs and tokens. Only tokens gain a NUL. */
static idgen_status fetch_fixed(struct call *call) {
    idgen_status status = exchange(call, wanted(call), call->body, call->body_size);
    if (status) return status;
    size_t total = call->client->reply_size, size = call->item_size - (call->op == TOKENS);
    if (total == 0 || total % size || total / size > wanted(call))
        return bad_reply(call, "its size fits no number of items that was asked for");
    for (size_t at = 0; at < total; at += size)
        memcpy(memset(add_item(call), 0, call->item_size), call->client->reply + at, size);
    return IDGEN_OK;
}

static idgen_status fetch_keys(struct call *call) {
    size_t room = wanted(call);
    idgen_status status = exchange(call, room, call->body, call->body_size);
    if (status) return status;
    const uint8_t *reply = call->client->reply, *end = reply + call->client->reply_size;
    if (end - reply <= 8) return bad_reply(call, "it holds no key");
    for (const uint8_t *line = reply + 8; line < end; room--) {
        idgen_key key = {.expires_ms = get_number(reply, 8)};
        const uint8_t *newline = memchr(line, '\n', MIN((size_t)(end - line), sizeof key.text));
        if (!newline || newline == line || room == 0)
            return bad_reply(call, "it is not the lines of keys that were asked for");
        memcpy(key.text, line, (size_t)(newline - line));
        *(idgen_key *)add_item(call) = key;
        line = newline + 1;
    }
    return IDGEN_OK;
}

static idgen_status fetch_info(struct call *call) {
    idgen_status status = exchange(call, 1, NULL, 0);
    if (status) return status;
    idgen_info *info = memset(add_item(call), 0, sizeof *info);
    const uint8_t *reply = call->client->reply;
    for (size_t at = 0, used = 0, length; at < call->client->reply_size; at += length + 1) {
        length = 0;
        while (at + length < call->client->reply_size && reply[at + length] != '\n') length++;
        if (memchr(reply + at, '=', length) && used + length + 2 <= sizeof info->pairs) {
            memcpy(info->pairs + used, reply + at, length);
            used += length + 1;
        }
    }
    return info->pairs[0] ? IDGEN_OK : bad_reply(call, "it holds no line of key=value");
}

/* Calls. They use the connection in order of arrival, so that a busy thread cannot keep another
 * waiting until its deadline. */

static struct call **place_in_queue(idgen_client *client, const struct call *call) {
    struct call **place = &client->queue;
    while (*place != call) place = &(*place)->behind;
    return place;
}

static idgen_status attempt_in_turn(struct call *call) {
    idgen_client *client = call->client;
    struct timespec deadline = to_timespec(call->deadline);
    pthread_mutex_lock(&client->mutex);
    call->behind = NULL;
    *place_in_queue(client, NULL) = call;
    while (client->queue != call && now() < call->deadline)
        pthread_cond_timedwait(&client->queue_moved, &client->mutex, &deadline);
    pthread_mutex_unlock(&client->mutex);

    idgen_status status = now() < call->deadline ? call->attempt(call) : IDGEN_TIMEOUT;

    pthread_mutex_lock(&client->mutex);
    *place_in_queue(client, call) = call->behind;
    pthread_cond_broadcast(&client->queue_moved);
    pthread_mutex_unlock(&client->mutex);
    return status;
}

static idgen_status attempt_until_done(struct call *call) {
    int64_t pause = 0;
    while (call->done < call->count) {
        idgen_status status = attempt_in_turn(call);
        if (status == IDGEN_OK) {
            pause = 0;
            continue;
        }
        if (status != IDGEN_CONNECTION && (status < IDGEN_NO_LEASE || status > IDGEN_STORE))
            return status;
        /* An idle connection that a restart has ended is the usual case: redial at once. */
        if (pause == 0 && status != IDGEN_CONNECTION) pause = MILLISECOND;
        int64_t resume = now() + pause;
        struct timespec until = to_timespec(MIN(resume, call->deadline));
        while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) continue;
        pause = pause == 0 ? MILLISECOND : MIN(2 * pause, 100 * MILLISECOND);
    }
    return IDGEN_OK;
}

static idgen_status run(idgen_client *client, struct call call, idgen_error *error) {
    if (call.body_size > MAX_REQUEST_BODY)
        return fail(error, IDGEN_ARGUMENT, "the name is too long: use at most 64 characters");
    idgen_error latest = {IDGEN_OK, ""};
    call.client = client;
    call.deadline = now() + client->timeout;
    call.error = &latest;

    /* A thread cancelled in here would leave its stack in the queue. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    idgen_status status = attempt_until_done(&call);
    pthread_setcancelstate(cancel_state, &cancel_state);

    if (status == IDGEN_OK) return status;
    if (latest.status != IDGEN_OK) return fail(error, latest.status, "%s", latest.message);
    return fail(error, IDGEN_TIMEOUT, "no answer from %s in %" PRId64 " ms; check `idgen status`",
                client->socket, client->timeout / MILLISECOND);
}

/* The functions of idgen.h. */

#define INTO(array, n) .items = (array), .item_size = sizeof *(array), .count = (n)
#define NAMED(name) .body = (name), .body_size = (name) ? strlen(name) : 0

idgen_client *idgen_new(const char *socket) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    if (!socket || !*socket) socket = getenv("IDGEN_SOCKET");
    if (!socket || !*socket) socket = "/run/idgen.sock";
    size_t size = strlen(socket) + 1;
    idgen_client *client = atfork_error ? NULL : calloc(1, sizeof *client + size);
    if (!client) return NULL;
    memcpy(client->socket, socket, size);
    client->timeout = 5 * SECOND;
    client->max_age = 10 * MILLISECOND;
    reset(client);
    lock_clients();
    client->next_client = clients;
    clients = client;
    unlock_clients();
    return client;
}

void idgen_free(idgen_client *client) {
    if (!client) return;
    int cancel_state; /* a thread cancelled in close would leave the list locked */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    disconnect(client);
    pthread_setcancelstate(cancel_state, &cancel_state);
    lock_clients();
    idgen_client **place = &clients;
    while (*place != client) place = &(*place)->next_client;
    *place = client->next_client;
    unlock_clients();
    pthread_cond_destroy(&client->queue_moved);
    pthread_mutex_destroy(&client->mutex);
    free(client);
}

void idgen_set_timeout_ms(idgen_client *client, uint32_t timeout_ms) {
    client->timeout = timeout_ms * MILLISECOND;
}

void idgen_set_max_age_ms(idgen_client *client, uint32_t max_age_ms) {
    client->max_age = max_age_ms * MILLISECOND;
}

idgen_status idgen_next(idgen_client *client, uint64_t *id, idgen_error *error) {
    if (use_batch(client, id) == 0) return IDGEN_OK;
    return run(client, (struct call){IDS, fetch_batch, INTO(id, 1)}, error);
}

idgen_status idgen_take(idgen_client *client, uint64_t *ids, size_t count, idgen_error *error) {
    return run(client, (struct call){IDS, fetch_ids, INTO(ids, count)}, error);
}

idgen_status idgen_after(idgen_client *client, uint64_t after, uint64_t *id, idgen_error *error) {
    return run(client, (struct call){IDS, fetch_ids, INTO(id, 1), .after = {true, after}}, error);
}

idgen_status idgen_shard_ids(idgen_client *client, uint32_t shard, uint64_t *ids, size_t count,
                             idgen_error *error) {
    uint8_t body[4];
    put_number(body, sizeof body, shard);
    struct call call = {SHARD_IDS, fetch_values, body, sizeof body, INTO(ids, count)};
    return run(client, call, error);
}

idgen_status idgen_sequence(idgen_client *client, const char *name, uint64_t *values, size_t count,
                            idgen_error *error) {
    struct call call = {SEQUENCE, fetch_values, NAMED(name), INTO(values, count)};
    return run(client, call, error);
}

idgen_status idgen_keys(idgen_client *client, const char *pool, idgen_key *keys, size_t count,
                        idgen_error *error) {
    return run(client, (struct call){KEYS, fetch_keys, NAMED(pool), INTO(keys, count)}, error);
}

idgen_status idgen_uuid4(idgen_client *client, idgen_uuid *uuids, size_t count,
                         idgen_error *error) {
    return run(client, (struct call){UUID4, fetch_fixed, INTO(uuids, count)}, error);
}

idgen_status idgen_uuid7(idgen_client *client, idgen_uuid *uuids, size_t count,
                         idgen_error *error) {
    return run(client, (struct call){UUID7, fetch_fixed, INTO(uuids, count)}, error);
}

idgen_status idgen_object_ids(idgen_client *client, idgen_object_id *ids, size_t count,
                              idgen_error *error) {
    return run(client, (struct call){OBJECT_ID, fetch_fixed, INTO(ids, count)}, error);
}

idgen_status idgen_tokens(idgen_client *client, size_t length, const char *alphabet, char *tokens,
                          size_t count, idgen_error *error) {
    if (length < 16 || length > 128)
        return fail(error, IDGEN_ARGUMENT, "a token has 16 to 128 characters, not %zu", length);
    char body[MAX_REQUEST_BODY + 1];
    /* This is the size without any cut, so that run refuses an alphabet that did not fit. */
    int size = snprintf(body, sizeof body, "%c%s", (int)length, alphabet ? alphabet : "");
    struct call call = {TOKENS, fetch_fixed, body,          (size_t)size,
                        tokens, length + 1,  .count = count};
    return run(client, call, error);
}

/* Replaces each x in the pattern with the next hexadecimal digit. */
static char *format_hex(const uint8_t *bytes, const char *pattern, char *text) {
    memcpy(text, pattern, strlen(pattern) + 1);
    unsigned digit = 0;
    for (char *at = text; (at = strchr(at, 'x')); digit++)
        *at = "0123456789abcdef"[bytes[digit / 2] >> (digit % 2 ? 0 : 4) & 0xF];
    return text;
}

char *idgen_format_uuid(const idgen_uuid *uuid, char text[IDGEN_UUID_TEXT_SIZE]) {
    return format_hex(uuid->bytes, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", text);
}

char *idgen_format_object_id(const idgen_object_id *id, char text[IDGEN_OBJECT_ID_TEXT_SIZE]) {
    return format_hex(id->bytes, "xxxxxxxxxxxxxxxxxxxxxxxx", text);
}

idgen_status idgen_get_info(idgen_client *client, idgen_info *info, idgen_error *error) {
    return run(client, (struct call){INFO, fetch_info, INTO(info, 1)}, error);
}

const char *idgen_info_value(const idgen_info *info, const char *key) {
    size_t length = strlen(key);
    for (const char *pair = info->pairs; *pair; pair += strlen(pair) + 1)
        if (strncmp(pair, key, length) == 0 && pair[length] == '=') return pair + length + 1;
    return NULL;
}

/* Reads a number up to LAST_MS. Returns what follows it, or NULL if there is no such number. */
static const char *read_decimal(const char *text, uint64_t *number) {
    if (!text || *text < '0' || *text > '9') return NULL;
    char *rest;
    *number = strtoull(text, &rest, 10);
    return *number <= LAST_MS ? rest : NULL;
}

/* Lists the fields but time, each with its bits as its value. Returns the bits of all, or 0. */
static uint64_t read_layout(const char *text, idgen_decoded *layout) {
    uint64_t width = 0;
    if (!text || strncmp(text, "time:", 5) != 0) return 0;
    text = read_decimal(text + 5, &width);
    if (width < 1 || width > 63) return 0;
    for (layout->field_count = 0; text && *text == ','; layout->field_count++) {
        idgen_field field = {"", 0};
        size_t length = strcspn(++text, ":,");
        if (text[length] != ':' || length >= sizeof field.name) return 0;
        memcpy(field.name, text, length);
        text = read_decimal(text + length + 1, &field.value);
        if (field.value < 1 || layout->field_count == sizeof layout->fields / sizeof field)
            return 0;
        layout->fields[layout->field_count] = field;
        width += field.value;
    }
    return text && !*text && width <= 64 ? width : 0;
}

idgen_status idgen_info_decode(const idgen_info *info, uint64_t id, idgen_decoded *decoded,
                               idgen_error *error) {
    uint64_t epoch_ms = 0, tick_ms = 0;
    uint64_t width = read_layout(idgen_info_value(info, "layout"), decoded);
    const char *past_epoch = read_decimal(idgen_info_value(info, "epoch_ms"), &epoch_ms);
    const char *past_tick = read_decimal(idgen_info_value(info, "tick_ms"), &tick_ms);
    if (!width || !past_epoch || *past_epoch || !past_tick || *past_tick || !tick_ms)
        return fail(error, IDGEN_PROTOCOL, "the daemon named no usable layout, epoch and tick");
    if (width < 64 && id >> width)
        return fail(error, IDGEN_ARGUMENT,
                    "%" PRIu64 " is wider than the daemon's layout; it comes from another", id);
    for (size_t i = decoded->field_count; i-- > 0;) {
        uint64_t bits = decoded->fields[i].value;
        decoded->fields[i].value = id & ((UINT64_C(1) << bits) - 1);
        id >>= bits;
    }
    decoded->time_ms = epoch_ms + MIN(id, (LAST_MS - epoch_ms) / tick_ms) * tick_ms;
    return IDGEN_OK;
}

idgen_status idgen_decode(idgen_client *client, uint64_t id, idgen_decoded *decoded,
                          idgen_error *error) {
    idgen_info info;
    idgen_status status = idgen_get_info(client, &info, error);
    return status ? status : idgen_info_decode(&info, id, decoded, error);
}
