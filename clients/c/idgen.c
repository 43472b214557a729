/* The whole client is this one file, so that a project can copy it in. The core comes first: state,
 * forks, sockets, the lane, replies, IDs, counters, calls, and their functions in idgen.h. Random
 * values and layouts follow, and the core uses neither. */
#ifndef _DEFAULT_SOURCE
#define _DEFAULT_SOURCE /* for POSIX, madvise and getentropy */
#endif

#include "idgen.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum op { INFO = 1, IDS, SHARD_IDS, SEQUENCE, KEYS, LANE = 10 };

enum {
    MAGIC = 0xD1,
    HEADER_SIZE = 8,
    RUN_SIZE = 16,
    LANE_SIZE = 48,
    MAX_COUNT = 65536,
    MAX_REQUEST_BODY = 1024,
    MAX_REPLY_BODY = 1 << 20,
    LINKS = 1 + 16, /* the main connection, then those for counters */
    MAX_FAILING = 1024,
    MAX_BACK_MS = 10,
    BUSY_BATCH = 8,   /* a client that uses up larger batches is better off without its lane */
    MAX_BATCH = 16384 /* 2 ms of a host's capacity: more would only be dropped as a burst ends */
};

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
#define QUICK_ATTEMPT (20 * MILLISECOND)
#define REST_TIME (100 * MILLISECOND)
#define NO_RETRY INT64_C(-1)
#define LAST_MS UINT64_C(253402300799000) /* every layout ends with the year 9999 */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* A cursor in a list of runs. */
struct runs {
    const uint8_t *at, *end;
    uint64_t value, left, step;
};

struct maybe_id {
    bool known;
    uint64_t id; /* 0 unless known */
};

/* A few IDs in each of the coming ticks, set aside for this client. With none, all is 0. */
struct lane {
    uint64_t first, stride, start_ms, end_ms, step, tick_ms, width, mask;
};

/* What it takes to get a lane and have it extended. The times are on the monotonic clock. */
struct lane_keeper {
    int fd;
    bool started, awaits_reply;
    int64_t first_call, asked, ask_due;
    int64_t skew; /* the wall clock minus the monotonic one */
};

/* A connection that calls take turns at. */
struct link {
    /* Guarded by the client's mutex. */
    struct call *queue; /* the first in it has the turn */
    pthread_cond_t queue_moved;

    /* For the call that has the turn. */
    int fd;
    struct maybe_id highest; /* of this connection's IDs; the daemon keeps the next above it */
    size_t reply_size;
    uint8_t *reply; /* mapped at the first dial, since malloc may be locked after _Fork */
};

/* What a call does next. Only idgen_next ever has another plan than to ask. */
enum plan { ASK, ASK_QUICKLY, REST, DRAWN };

/* One call by a user: any number of requests under one deadline. */
struct call {
    enum op op;
    idgen_status (*attempt)(struct call *); /* adds items; runs in the call's turn */
    const void *body;
    size_t body_size;
    void *items;
    size_t item_size, count, done;
    struct maybe_id after;
    enum plan plan;

    idgen_client *client;
    struct link *link;
    bool quick; /* it ends where another call would pause */
    int64_t deadline;
    idgen_error *error;
    struct call *behind; /* in the link's queue */

    /* For a sequence or a pool. Two counters with the same hash would only share a connection and
     * a mark, so the client keeps no names. */
    uint64_t counter;
    bool failing;
    struct call *next_for_counter;
};

/* What keeps UUIDv7s and ObjectIDs from repeating. All is 0 until the first of each is made. */
struct random_state {
    uint64_t uuid_ms, uuid_counter;
    uint64_t object_second, object_process, object_counter, objects_left;
    bool objects_seeded;
};

struct idgen_client {
    int64_t timeout, max_age;
    idgen_error bad_timeout; /* IDGEN_OK, unless the timeout was left to a wrong IDGEN_TIMEOUT */
    idgen_client *next_client;

    /* Never held while waiting, so that a slow call does not hold up the batch or the lane. */
    pthread_mutex_t mutex;
    struct maybe_id last; /* the highest ID that was received or worked out */
    struct runs batch;
    size_t batch_size; /* as asked for; 0 without a batch */
    int64_t batch_arrived;
    struct lane lane;
    struct lane_keeper keeper;
    uint64_t back_ms;             /* how far the lane looks back: 0 until the first burst */
    int64_t rest_until;           /* till then, a call that has a lane leaves the daemon alone */
    uint64_t replies, down_until; /* the daemon counts as down while replies < down_until */
    struct call *counter_calls;   /* those in progress */
    size_t failing_count;
    uint64_t failing[MAX_FAILING]; /* the counters for which a call has waited out STORE */
    struct random_state random;

    struct link links[LINKS];
    uint8_t batch_bytes[MAX_BATCH * RUN_SIZE];
    char socket[];
};

static int64_t read_clock(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static int64_t now(void) { return read_clock(CLOCK_MONOTONIC); }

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

static void put_header(uint8_t *frame, enum op op, size_t body_size, size_t count) {
    frame[0] = MAGIC;
    frame[1] = (uint8_t)op;
    put_number(frame + 2, 2, body_size);
    put_number(frame + 4, 4, count);
}

/* A thread that is cancelled in a system call would leave a mutex locked, or its stack in a queue.
 * So every system call that is a cancellation point runs between these two. */
static int defer_cancellation(void) {
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static void restore_cancellation(int state) { pthread_setcancelstate(state, &state); }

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
 * The mutex guards the list and each change of an fd, and is held across the fork.
 *
 * _Fork and a raw clone run no handlers. So each call first passes a pthread_once_t in a
 * page that every kind of fork fills with zeros, which there means that it has not run yet. */

static pthread_mutex_t clients_mutex = PTHREAD_MUTEX_INITIALIZER;
static idgen_client *clients;
static pthread_once_t *once_per_process; /* NULL if forks cannot be watched */

static void lock_clients(void) { pthread_mutex_lock(&clients_mutex); }
static void unlock_clients(void) { pthread_mutex_unlock(&clients_mutex); }

static void reset_link(struct link *link) {
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&link->queue_moved, &monotonic);
    pthread_condattr_destroy(&monotonic);
    link->queue = NULL;
    link->fd = -1;
    link->highest = (struct maybe_id){0};
}

/* Makes the locks anew, since a child lacks the threads that held or awaited the old ones. */
static void reset(idgen_client *client) {
    pthread_mutex_init(&client->mutex, NULL);
    for (size_t i = 0; i < LINKS; i++) reset_link(&client->links[i]);
    client->last = (struct maybe_id){0};
    client->batch_size = 0;
    client->lane = (struct lane){0};
    client->keeper = (struct lane_keeper){.fd = -1};
    client->rest_until = 0;
    client->replies = client->down_until = 0;
    client->counter_calls = NULL;
    client->failing_count = 0;
    client->random = (struct random_state){0};
}

static void reset_child(void) {
    int cancel_state = defer_cancellation();
    for (idgen_client *client = clients; client; client = client->next_client) {
        /* A shutdown would end the parent's connections too. */
        for (size_t i = 0; i < LINKS; i++)
            if (client->links[i].fd >= 0) close(client->links[i].fd);
        if (client->keeper.fd >= 0) close(client->keeper.fd);
        reset(client);
    }
    unlock_clients();
    restore_cancellation(cancel_state);
}

/* Leaves the descriptors open, since by now the child may have given their numbers to other files.
 */
static void forget_parent(void) {
    pthread_mutex_init(&clients_mutex, NULL);
    for (idgen_client *client = clients; client; client = client->next_client) reset(client);
}

static void notice_fork(void) { pthread_once(once_per_process, forget_parent); }

static void prepare_fork(void) {
    notice_fork();
    lock_clients();
}

static void *map_zeros(size_t size) {
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

static void watch_forks(void) {
    enum { WIPE_ON_FORK = 18 }; /* MADV_WIPEONFORK, which older headers lack */
    once_per_process = map_zeros(sizeof *once_per_process);
    if (!once_per_process) return;
    /* Before Linux 4.14 this fails, and only the handlers notice a fork. */
    (void)madvise(once_per_process, sizeof *once_per_process, WIPE_ON_FORK);
    if (pthread_atfork(prepare_fork, unlock_clients, reset_child) != 0) once_per_process = NULL;
}

/* Sockets. They never block, so that only poll waits, and only until the deadline. */

/* Returns 0 or an errno. After a failure the caller still closes the socket. */
static int open_socket(int *fd, const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(path);
    if (length >= sizeof address.sun_path) return ENAMETOOLONG;
    memcpy(address.sun_path, path, length);

    lock_clients();
    *fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    int cause = errno;
    unlock_clients();
    if (*fd < 0) return cause;
    return connect(*fd, (struct sockaddr *)&address, sizeof address) < 0 ? errno : 0;
}

static void close_socket(int *fd) {
    lock_clients();
    if (*fd >= 0) close(*fd);
    *fd = -1;
    unlock_clients();
}

static void disconnect(struct link *link) {
    close_socket(&link->fd);
    link->highest = (struct maybe_id){0};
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
    case ENOMEM: return "this process is out of memory";
    case ENAMETOOLONG: return "the path is too long for a socket; use a shorter one";
    default: return "check the path, and the daemon with `idgen status`";
    }
}

static idgen_status connection_failed(struct call *call, int cause) {
    disconnect(call->link);
    return fail(call->error, IDGEN_CONNECTION, "no connection to %s (errno %d): %s",
                call->client->socket, cause, hint(cause));
}

static idgen_status bad_reply(struct call *call, const char *flaw) {
    disconnect(call->link);
    return fail(call->error, IDGEN_PROTOCOL, "bad reply from %s: %s; is that idgen's socket?",
                call->client->socket, flaw);
}

static idgen_status dial(struct call *call) {
    struct link *link = call->link;
    if (!link->reply) link->reply = map_zeros(MAX_REPLY_BODY);
    int cause = link->reply ? open_socket(&link->fd, call->client->socket) : ENOMEM;
    return cause ? connection_failed(call, cause) : IDGEN_OK;
}

/* Sends for POLLOUT, and receives for POLLIN. */
static idgen_status transfer(struct call *call, short direction, uint8_t *bytes, size_t size) {
    struct pollfd peer = {.fd = call->link->fd, .events = direction};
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
            disconnect(call->link); /* or the late reply would pass for the next one */
            return IDGEN_TIMEOUT;
        }
        if (poll(&peer, 1, (int)MIN(left / MILLISECOND + 1, INT32_MAX)) < 0 && errno != EINTR)
            return connection_failed(call, errno);
    }
    return IDGEN_OK;
}

/* Makes one round trip, and leaves the body of the reply in the link. */
static idgen_status exchange(struct call *call, size_t count, const void *body, size_t body_size) {
    struct link *link = call->link;
    uint8_t frame[HEADER_SIZE + MAX_REQUEST_BODY];
    put_header(frame, call->op, body_size, count);
    if (body_size > 0) memcpy(frame + HEADER_SIZE, body, body_size);

    idgen_status status = link->fd < 0 ? dial(call) : IDGEN_OK;
    if (!status) status = transfer(call, POLLOUT, frame, HEADER_SIZE + body_size);
    if (!status) status = transfer(call, POLLIN, frame, HEADER_SIZE);
    if (status) return status;
    link->reply_size = (size_t)get_number(frame + 4, 4);
    if (frame[0] != MAGIC || frame[2] || frame[3] || link->reply_size > MAX_REPLY_BODY)
        return bad_reply(call, "its header is wrong");
    status = transfer(call, POLLIN, link->reply, link->reply_size);
    if (status) return status;

    pthread_mutex_lock(&call->client->mutex);
    call->client->replies++;
    pthread_mutex_unlock(&call->client->mutex);
    if (frame[1] == IDGEN_OK) return IDGEN_OK;
    return fail(call->error, (idgen_status)frame[1], "%.*s", (int)link->reply_size,
                (const char *)link->reply);
}

/* The lane, as docs/protocol.md defines it. All of this runs under the client's mutex, and none of
 * it waits. A failure only closes the lane's connection: the lane itself stays valid. */

/* Returns the lane's lowest ID above `last` in the present tick or those of the last `back_ms`, or
 * 0 if it has none. The lane must be valid at this time. */
static uint64_t lane_id(const struct lane *lane, uint64_t now_ms, uint64_t last, uint64_t back_ms) {
    uint64_t newest = (now_ms - lane->start_ms) / lane->tick_ms;
    uint64_t tick = newest - MIN(newest, MAX(back_ms / lane->tick_ms, 1) - 1);
    if (last > lane->first) tick = MAX(tick, (last - lane->first) / lane->stride);
    for (; tick <= newest; tick++) {
        uint32_t hash = (uint32_t)(lane->start_ms + tick * lane->tick_ms);
        hash = (hash ^ hash >> 16) * UINT32_C(0x9E3779B1);
        hash = (hash ^ hash >> 15) * UINT32_C(0x85EBCA6B);
        uint64_t low = lane->first + tick * lane->stride + (hash >> 22 & lane->mask) * lane->step;
        uint64_t index = last < low ? 0 : (last - low) / lane->step + 1;
        uint64_t id = low + index * lane->step;
        if (index < lane->width && id > last) return id;
    }
    return 0;
}

static void give_up_lane(idgen_client *client) {
    uint8_t frame[HEADER_SIZE + 8];
    put_header(frame, LANE, 8, 1);
    put_number(frame + HEADER_SIZE, 8, client->last.id);
    if (client->keeper.fd >= 0) (void)send(client->keeper.fd, frame, sizeof frame, MSG_NOSIGNAL);
    close_socket(&client->keeper.fd);
    client->keeper.awaits_reply = false;
    client->lane = (struct lane){0};
}

static void ask_for_lane(idgen_client *client, int64_t time, int64_t wall) {
    struct lane_keeper *keeper = &client->keeper;
    uint8_t frame[HEADER_SIZE + 16];
    put_header(frame, LANE, 16, 1);
    put_number(frame + HEADER_SIZE, 8, (uint64_t)(wall / MILLISECOND));
    put_number(frame + HEADER_SIZE + 8, 8, (uint64_t)((time - keeper->first_call) / MILLISECOND));
    keeper->asked = time;
    keeper->ask_due = time + SECOND;
    keeper->awaits_reply = (keeper->fd >= 0 || open_socket(&keeper->fd, client->socket) == 0) &&
                           send(keeper->fd, frame, sizeof frame, MSG_NOSIGNAL) == sizeof frame;
    if (!keeper->awaits_reply) close_socket(&keeper->fd);
}

static void receive_lane(idgen_client *client, int64_t time) {
    static const uint8_t header[HEADER_SIZE] = {MAGIC, IDGEN_OK, [7] = LANE_SIZE};
    struct lane_keeper *keeper = &client->keeper;
    uint8_t frame[HEADER_SIZE + LANE_SIZE + 1] = {0};
    ssize_t size = recv(keeper->fd, frame, sizeof frame, 0);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) return;
    keeper->awaits_reply = false;

    const uint8_t *body = frame + HEADER_SIZE;
    struct lane lane = {
        .first = get_number(body, 8),
        .stride = get_number(body + 8, 8),
        .start_ms = get_number(body + 16, 8),
        .end_ms = get_number(body + 24, 8),
        .step = get_number(body + 32, 4),
        .tick_ms = get_number(body + 36, 4),
        .width = get_number(body + 44, 2),
        .mask = get_number(body + 46, 2),
    };
    bool is_lane = size == HEADER_SIZE + LANE_SIZE && memcmp(frame, header, sizeof header) == 0;
    if (is_lane && lane.stride > 0 && lane.step > 0 && lane.tick_ms > 0) {
        client->lane = lane;
        keeper->ask_due = keeper->asked + (int64_t)get_number(body + 40, 4) * MILLISECOND;
        return;
    }
    close_socket(&keeper->fd);
    bool unsupported = frame[0] == MAGIC && frame[1] == IDGEN_UNSUPPORTED;
    keeper->ask_due = time + (unsupported ? 60 * SECOND : SECOND);
}

static bool clock_has_stepped(const idgen_client *client, int64_t skew) {
    return imaxabs(skew - client->keeper.skew) > MAX(client->max_age, 2 * MILLISECOND);
}

/* Does what is due at this monotonic time, and returns the wall clock in Unix milliseconds. */
static uint64_t keep_lane(idgen_client *client, int64_t time) {
    struct lane_keeper *keeper = &client->keeper;
    int64_t wall = read_clock(CLOCK_REALTIME);
    if (!keeper->started) {
        keeper->started = true;
        keeper->first_call = time;
        keeper->ask_due = time + 100 * MILLISECOND; /* so that a short job takes no lane */
        keeper->skew = wall - time;
    }
    if (clock_has_stepped(client, wall - time)) {
        /* The thread may only have been paused between the two readings. */
        time = now();
        wall = read_clock(CLOCK_REALTIME);
    }
    bool stepped = clock_has_stepped(client, wall - time);
    if (stepped || keeper->awaits_reply || time >= keeper->ask_due) {
        int cancel_state = defer_cancellation();
        if (stepped) {
            give_up_lane(client);
            keeper->skew = wall - time;
            keeper->ask_due = time;
        }
        if (keeper->awaits_reply) receive_lane(client, time);
        if (!keeper->awaits_reply && time >= keeper->ask_due) ask_for_lane(client, time, wall);
        restore_cancellation(cancel_state);
    }
    return (uint64_t)(wall / MILLISECOND);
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
    const uint8_t *run = call->link->reply, *end = run + call->link->reply_size;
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
    const uint8_t *reply = call->link->reply;
    struct runs runs = {.at = reply, .end = reply + call->link->reply_size};
    for (uint64_t value; next_value(&runs, &value);) *(uint64_t *)add_item(call) = value;
}

static idgen_status fetch_values(struct call *call) {
    struct maybe_id floor = {0};
    idgen_status status = exchange(call, wanted(call), call->body, call->body_size);
    if (!status) status = check_runs(call, wanted(call), &floor);
    if (!status) add_values(call);
    return status;
}

static idgen_status fetch_keys(struct call *call) {
    size_t room = wanted(call);
    idgen_status status = exchange(call, room, call->body, call->body_size);
    if (status) return status;
    const uint8_t *reply = call->link->reply, *end = reply + call->link->reply_size;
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
    const uint8_t *reply = call->link->reply;
    for (size_t at = 0, used = 0, length; at < call->link->reply_size; at += length + 1) {
        length = 0;
        while (at + length < call->link->reply_size && reply[at + length] != '\n') length++;
        if (memchr(reply + at, '=', length) && used + length + 2 <= sizeof info->pairs) {
            memcpy(info->pairs + used, reply + at, length);
            used += length + 1;
        }
    }
    return info->pairs[0] ? IDGEN_OK : bad_reply(call, "it holds no line of key=value");
}

/* IDs. Those from the daemon, from the batch and from the lane all rise together. */

static bool is_above(struct maybe_id id, struct maybe_id other) {
    return id.known && (!other.known || id.id > other.id);
}

/* Asks for IDs above all earlier ones, and leaves the highest of them in the link. */
static idgen_status request_ids(struct call *call, size_t count) {
    idgen_client *client = call->client;
    struct link *link = call->link;
    pthread_mutex_lock(&client->mutex);
    struct maybe_id last = client->last;
    pthread_mutex_unlock(&client->mutex);
    /* The daemon knows only of the IDs that it has sent on this connection. */
    bool sends_last = is_above(last, link->highest) && is_above(last, call->after);
    struct maybe_id sent = sends_last ? last : call->after;
    uint8_t body[8];
    put_number(body, sizeof body, sent.id);

    idgen_status status = exchange(call, count, body, sent.known ? sizeof body : 0);
    if (status == IDGEN_CLOCK && sends_last) {
        /* A daemon with an earlier clock still issues unique IDs. The lane must go first, since
         * only `last` keeps its IDs from coming again. */
        pthread_mutex_lock(&client->mutex);
        give_up_lane(client);
        client->last = (struct maybe_id){0};
        pthread_mutex_unlock(&client->mutex);
    }
    struct maybe_id floor = is_above(sent, link->highest) ? sent : link->highest;
    if (!status) status = check_runs(call, count, &floor);
    if (!status) link->highest = floor;
    return status;
}

/* Like batch_is_fresh and use_batch, this needs the client's mutex. */
static void raise_last(idgen_client *client, struct maybe_id id) {
    if (is_above(id, client->last)) client->last = id;
}

static bool batch_is_fresh(const idgen_client *client, int64_t time) {
    return client->batch_size > 0 && time - client->batch_arrived < client->max_age;
}

/* Hands out a prefetched ID and returns 0, or returns the size of the batch to ask for. */
static size_t use_batch(idgen_client *client, int64_t time, uint64_t *id) {
    if (!batch_is_fresh(client, time)) return 1;
    return next_value(&client->batch, id) ? 0 : MIN(2 * client->batch_size, MAX_BATCH);
}

static idgen_status fetch_ids(struct call *call) {
    idgen_client *client = call->client;
    idgen_status status = request_ids(call, wanted(call));
    if (status) return status;
    pthread_mutex_lock(&client->mutex);
    client->batch_size = 0; /* what is left of the batch is below these IDs */
    raise_last(client, call->link->highest);
    pthread_mutex_unlock(&client->mutex);
    add_values(call);
    return IDGEN_OK;
}

static idgen_status fetch_batch(struct call *call) {
    idgen_client *client = call->client;
    const struct link *link = call->link;
    uint64_t *id = call->items;
    /* Another thread may have fetched a batch while this one waited for its turn. */
    pthread_mutex_lock(&client->mutex);
    size_t size = use_batch(client, now(), id);
    pthread_mutex_unlock(&client->mutex);
    if (size > 0) {
        idgen_status status = request_ids(call, size);
        if (status) return status;
        pthread_mutex_lock(&client->mutex);
        const uint8_t *bytes = memcpy(client->batch_bytes, link->reply, link->reply_size);
        client->batch = (struct runs){.at = bytes, .end = bytes + link->reply_size};
        client->batch_size = size;
        client->batch_arrived = now();
        next_value(&client->batch, id);
        /* The lane may have given another thread a higher ID meanwhile. */
        if (client->last.known && *id <= client->last.id) client->batch = (struct runs){0};
        raise_last(client, link->highest);
        pthread_mutex_unlock(&client->mutex);
    }
    call->done = 1;
    return IDGEN_OK;
}

static enum plan use_lane(idgen_client *client, int64_t time, uint64_t *id) {
    if (client->max_age == 0 || client->bad_timeout.status) return ASK;
    uint64_t now_ms = keep_lane(client, time);
    if (now_ms >= client->lane.end_ms) return ASK;
    bool resting = time < client->rest_until;
    /* A lane's ID would make a busy client skip the recent ticks that its next batch can use. */
    bool busy = client->batch_size > BUSY_BATCH && batch_is_fresh(client, time);
    if (busy && !resting) return ASK_QUICKLY;
    if (now_ms < client->lane.start_ms) return resting ? REST : ASK_QUICKLY;
    *id = lane_id(&client->lane, now_ms, client->last.id, client->back_ms);
    if (*id == 0) {
        /* This is a burst. From now on the client also uses the ticks that it has just passed. */
        client->back_ms = (uint64_t)MIN(client->max_age / MILLISECOND, MAX_BACK_MS);
        return resting ? REST : ASK_QUICKLY;
    }
    client->last = (struct maybe_id){true, *id};
    return DRAWN;
}

/* Draws one ID without the daemon, or says how to go on. */
static enum plan draw(idgen_client *client, uint64_t *id) {
    notice_fork();
    pthread_mutex_lock(&client->mutex);
    int64_t time = now();
    enum plan plan = use_batch(client, time, id) == 0 ? DRAWN : use_lane(client, time, id);
    pthread_mutex_unlock(&client->mutex);
    return plan;
}

/* Counters. One that waits for the store must hold up neither IDs nor another counter. These
 * functions need the client's mutex. */

static bool is_for_counter(const struct call *call) {
    return call->op == SEQUENCE || call->op == KEYS;
}

/* Gives the call its counter's link, or else the first of those with the fewest calls. */
static void join_counter_calls(struct call *call) {
    idgen_client *client = call->client;
    const uint64_t prime = UINT64_C(0x100000001B3); /* of the hash FNV-1a */
    call->counter = (UINT64_C(0xCBF29CE484222325) ^ call->op) * prime;
    for (size_t i = 0; i < call->body_size; i++)
        call->counter = (call->counter ^ ((const uint8_t *)call->body)[i]) * prime;

    size_t calls[LINKS] = {0}, idlest = 1;
    const struct call *other = client->counter_calls;
    for (; other && other->counter != call->counter; other = other->next_for_counter)
        calls[other->link - client->links]++;
    for (size_t i = 2; i < LINKS; i++)
        if (calls[i] < calls[idlest]) idlest = i;
    call->link = other ? other->link : &client->links[idlest];
    call->next_for_counter = client->counter_calls;
    client->counter_calls = call;
}

static void leave_counter_calls(const struct call *call) {
    struct call **place = &call->client->counter_calls;
    while (*place != call) place = &(*place)->next_for_counter;
    *place = call->next_for_counter;
}

static uint64_t *find_failing(const struct call *call) {
    idgen_client *client = call->client;
    for (size_t i = 0; is_for_counter(call) && i < client->failing_count; i++)
        if (client->failing[i] == call->counter) return &client->failing[i];
    return NULL;
}

static void mark_failing(const struct call *call) {
    idgen_client *client = call->client;
    if (find_failing(call)) return;
    if (client->failing_count == MAX_FAILING) client->failing_count = 0;
    client->failing[client->failing_count++] = call->counter;
}

/* Any reply but STORE ends a counter's failing. */
static bool is_still_failing(const struct call *call, idgen_status status) {
    idgen_client *client = call->client;
    uint64_t *mark = find_failing(call);
    if (!mark || status == IDGEN_STORE || status >= IDGEN_CONNECTION) return mark;
    *mark = client->failing[--client->failing_count];
    return false;
}

/* Calls. They use a connection in order of arrival, so that a busy thread cannot keep another
 * waiting until its deadline. */

static struct call **place_in_queue(struct link *link, const struct call *call) {
    struct call **place = &link->queue;
    while (*place != call) place = &(*place)->behind;
    return place;
}

static idgen_status attempt_in_turn(struct call *call) {
    pthread_mutex_t *mutex = &call->client->mutex;
    struct link *link = call->link;
    struct timespec deadline = to_timespec(call->deadline);
    pthread_mutex_lock(mutex);
    call->behind = NULL;
    *place_in_queue(link, NULL) = call;
    while (link->queue != call && now() < call->deadline)
        pthread_cond_timedwait(&link->queue_moved, mutex, &deadline);
    pthread_mutex_unlock(mutex);

    idgen_status status = now() < call->deadline ? call->attempt(call) : IDGEN_TIMEOUT;

    pthread_mutex_lock(mutex);
    call->failing = is_still_failing(call, status);
    *place_in_queue(link, call) = call->behind;
    pthread_cond_broadcast(&link->queue_moved);
    pthread_mutex_unlock(mutex);
    return status;
}

static bool is_worth_a_retry(idgen_status status) {
    return status == IDGEN_CONNECTION || (status >= IDGEN_NO_LEASE && status <= IDGEN_STORE);
}

/* The one rule for trying again. From a failure and the pause before it, which is NO_RETRY for the
 * first in a row, it gives the pause before the next attempt, or NO_RETRY. */
static int64_t next_pause(const struct call *call, idgen_status status, int64_t previous) {
    if (!is_worth_a_retry(status) || (status == IDGEN_STORE && call->failing)) return NO_RETRY;
    /* An idle connection that a restart has ended is the usual case: redial at once. */
    if (status == IDGEN_CONNECTION && previous == NO_RETRY) return 0;
    return call->quick ? NO_RETRY : MIN(MAX(2 * previous, MILLISECOND), 100 * MILLISECOND);
}

/* Returns the end of a span that starts now, but no later than the call's deadline. */
static int64_t end_of(const struct call *call, int64_t span) {
    int64_t end = now() + span;
    return MIN(end, call->deadline);
}

static void pause_for(const struct call *call, int64_t span) {
    struct timespec until = to_timespec(end_of(call, span));
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR) continue;
}

static idgen_status attempt_until_done(struct call *call) {
    for (int64_t pause = NO_RETRY; call->done < call->count;) {
        idgen_status status = attempt_in_turn(call);
        pause = next_pause(call, status, pause);
        if (status && pause == NO_RETRY) return status;
        if (pause > 0) pause_for(call, pause);
    }
    return IDGEN_OK;
}

static idgen_status attempt_quickly(struct call call) {
    call.quick = true;
    call.deadline = end_of(&call, QUICK_ATTEMPT);
    return attempt_until_done(&call);
}

static bool is_down(idgen_client *client) {
    pthread_mutex_lock(&client->mutex);
    bool down = client->replies < client->down_until;
    pthread_mutex_unlock(&client->mutex);
    return down;
}

static idgen_status fetch_any_reply(struct call *call) {
    idgen_status status = exchange(call, 1, NULL, 0);
    call->done = status == IDGEN_OK;
    return status;
}

/* Finds out quickly whether a daemon that is down has come back. */
static idgen_status probe(struct call *call) {
    idgen_client *client = call->client;
    idgen_error failure = {IDGEN_OK, ""};
    attempt_quickly((struct call){INFO, fetch_any_reply, .count = 1, .client = client,
                                  .link = client->links, .deadline = call->deadline,
                                  .error = &failure});
    if (!is_down(client)) return IDGEN_OK;
    if (failure.status) return fail(call->error, failure.status, "%s", failure.message);
    return fail(call->error, IDGEN_TIMEOUT, "still no answer from %s; check `idgen status`",
                client->socket);
}

/* While there is a lane, a call never waits long for the daemon: the next tick brings more IDs. */
static idgen_status follow_plan(struct call *call) {
    idgen_client *client = call->client;
    for (; call->plan != ASK; call->plan = draw(client, call->items)) {
        if (call->plan == DRAWN) return IDGEN_OK;
        if (now() >= call->deadline) return IDGEN_TIMEOUT;
        if (call->plan == REST) {
            pause_for(call, MILLISECOND);
            continue;
        }
        idgen_status status = attempt_quickly(*call);
        if (status != IDGEN_TIMEOUT && !is_worth_a_retry(status)) return status;
        pthread_mutex_lock(&client->mutex);
        client->rest_until = now() + REST_TIME;
        pthread_mutex_unlock(&client->mutex);
    }
    idgen_status status = is_down(client) ? probe(call) : IDGEN_OK;
    return status ? status : attempt_until_done(call);
}

static idgen_status run(idgen_client *client, struct call call, idgen_error *error) {
    if (call.body_size > MAX_REQUEST_BODY)
        return fail(error, IDGEN_ARGUMENT, "the name is too long: use at most 64 characters");
    if (call.count == 0) return IDGEN_OK;
    if (client->bad_timeout.status)
        return fail(error, IDGEN_ARGUMENT, "%s", client->bad_timeout.message);
    notice_fork();
    idgen_error latest = {IDGEN_OK, ""};
    call.client = client;
    call.link = client->links;
    call.deadline = now() + client->timeout;
    call.error = &latest;
    pthread_mutex_lock(&client->mutex);
    uint64_t replies_before = client->replies;
    if (is_for_counter(&call)) join_counter_calls(&call);
    pthread_mutex_unlock(&client->mutex);

    int cancel_state = defer_cancellation();
    idgen_status status = follow_plan(&call);
    restore_cancellation(cancel_state);

    bool expired = status && now() >= call.deadline;
    pthread_mutex_lock(&client->mutex);
    if (expired && client->replies == replies_before) client->down_until = replies_before + 1;
    if (is_for_counter(&call)) {
        if (expired && latest.status == IDGEN_STORE) mark_failing(&call);
        leave_counter_calls(&call);
    }
    pthread_mutex_unlock(&client->mutex);
    if (status == IDGEN_OK) return status;
    if (latest.status != IDGEN_OK) return fail(error, latest.status, "%s", latest.message);
    return fail(error, IDGEN_TIMEOUT, "no answer from %s in %" PRId64 " ms; check `idgen status`",
                client->socket, client->timeout / MILLISECOND);
}

/* The core's functions in idgen.h. */

#define INTO(array, n) .items = (array), .item_size = sizeof *(array), .count = (n)
#define NAMED(name) .body = (name), .body_size = (name) ? strlen(name) : 0

/* Reads a time such as 250ms or 1.5s, or returns 0. strtod would follow the program's locale. */
static int64_t parse_timeout(const char *text) {
    const int64_t limit = 86400 * SECOND;
    const char *point = text + strspn(text, "0123456789");
    const char *suffix = *point == '.' ? point + 1 + strspn(point + 1, "0123456789") : point;
    int64_t unit = strcmp(suffix, "s") == 0 ? SECOND : MILLISECOND;
    if (point == text || suffix == point + 1 || (unit != SECOND && strcmp(suffix, "ms") != 0))
        return 0;
    int64_t timeout = 0;
    for (const char *digit = text; digit < point && timeout <= limit; digit++)
        timeout = 10 * timeout + (*digit - '0') * unit;
    for (const char *digit = point + 1; digit < suffix; digit++) {
        unit /= 10;
        timeout += (*digit - '0') * unit;
    }
    return timeout >= MILLISECOND && timeout <= limit ? timeout : 0;
}

idgen_client *idgen_new(const char *socket) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    if (!once_per_process) return NULL;
    notice_fork();
    if (!socket || !*socket) socket = getenv("IDGEN_SOCKET");
    if (!socket || !*socket) socket = "/run/idgen.sock";
    size_t size = strlen(socket) + 1;
    idgen_client *client = calloc(1, sizeof *client + size);
    if (!client) return NULL;
    memcpy(client->socket, socket, size);
    const char *timeout = getenv("IDGEN_TIMEOUT");
    client->timeout = timeout && *timeout ? parse_timeout(timeout) : 5 * SECOND;
    if (client->timeout == 0)
        fail(&client->bad_timeout, IDGEN_ARGUMENT,
             "IDGEN_TIMEOUT is \"%.200s\": use a time from 1ms to 86400s, such as 250ms or 1.5s",
             timeout);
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
    notice_fork();
    int cancel_state = defer_cancellation();
    give_up_lane(client);
    for (struct link *link = client->links; link < client->links + LINKS; link++) {
        disconnect(link);
        if (link->reply) munmap(link->reply, MAX_REPLY_BODY);
        pthread_cond_destroy(&link->queue_moved);
    }
    restore_cancellation(cancel_state);
    lock_clients();
    idgen_client **place = &clients;
    while (*place != client) place = &(*place)->next_client;
    *place = client->next_client;
    unlock_clients();
    pthread_mutex_destroy(&client->mutex);
    free(client);
}

void idgen_set_timeout_ms(idgen_client *client, uint32_t timeout_ms) {
    client->timeout = timeout_ms * MILLISECOND;
    client->bad_timeout.status = IDGEN_OK;
}

void idgen_set_max_age_ms(idgen_client *client, uint32_t max_age_ms) {
    client->max_age = max_age_ms * MILLISECOND;
    client->back_ms = 0;
    client->batch_size = 0; /* a stale batch, which may be below the lane's IDs, must stay stale */
}

idgen_status idgen_next(idgen_client *client, uint64_t *id, idgen_error *error) {
    enum plan plan = draw(client, id);
    if (plan == DRAWN) return IDGEN_OK;
    return run(client, (struct call){IDS, fetch_batch, INTO(id, 1), .plan = plan}, error);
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

idgen_status idgen_scoped_sequence(idgen_client *client, const char *name, const char *scope,
                                   uint64_t *values, size_t count, idgen_error *error) {
    char both[MAX_REQUEST_BODY + 1];
    int size = snprintf(both, sizeof both, "%s/%s", name ? name : "", scope ? scope : "");
    if (size < 0 || size > MAX_REQUEST_BODY)
        return fail(error, IDGEN_ARGUMENT, "a name has at most 64 characters, and a scope 128");
    return idgen_sequence(client, both, values, count, error);
}

idgen_status idgen_keys(idgen_client *client, const char *pool, idgen_key *keys, size_t count,
                        idgen_error *error) {
    return run(client, (struct call){KEYS, fetch_keys, NAMED(pool), INTO(keys, count)}, error);
}

idgen_status idgen_next_in_shard(idgen_client *client, uint32_t shard, uint64_t *id,
                                 idgen_error *error) {
    return idgen_shard_ids(client, shard, id, 1, error);
}

idgen_status idgen_next_in_sequence(idgen_client *client, const char *name, uint64_t *value,
                                    idgen_error *error) {
    return idgen_sequence(client, name, value, 1, error);
}

idgen_status idgen_next_in_scope(idgen_client *client, const char *name, const char *scope,
                                 uint64_t *value, idgen_error *error) {
    return idgen_scoped_sequence(client, name, scope, value, 1, error);
}

idgen_status idgen_next_key(idgen_client *client, const char *pool, idgen_key *key,
                            idgen_error *error) {
    return idgen_keys(client, pool, key, 1, error);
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

/* Random values, in the formats of docs/schemes.md. No random byte outlives its call, so a fork can
 * copy none. It does copy the counters, which `reset` drops. */

static idgen_status fill_at_random(void *memory, size_t size, idgen_error *error) {
    enum { MAX_ENTROPY = 256 };
    for (size_t at = 0; at < size; at += MAX_ENTROPY)
        if (getentropy((uint8_t *)memory + at, MIN(size - at, MAX_ENTROPY)) != 0)
            return fail(error, IDGEN_SYSTEM,
                        "no random bytes (errno %d): allow the system call getrandom", errno);
    return IDGEN_OK;
}

static void set_version(idgen_uuid *uuid, int version) {
    uuid->bytes[6] = (uint8_t)(version << 4 | (uuid->bytes[6] & 0x0F));
    uuid->bytes[8] = (uint8_t)(0x80 | (uuid->bytes[8] & 0x3F));
}

idgen_status idgen_uuid4(idgen_client *client, idgen_uuid *uuids, size_t count,
                         idgen_error *error) {
    (void)client;
    idgen_status status = fill_at_random(uuids, count * sizeof *uuids, error);
    for (size_t i = 0; !status && i < count; i++) set_version(&uuids[i], 4);
    return status;
}

/* The bits are milliseconds:48, version:4, counter:12, variant:2, counter:30, random:32. */
idgen_status idgen_uuid7(idgen_client *client, idgen_uuid *uuids, size_t count,
                         idgen_error *error) {
    idgen_status status = fill_at_random(uuids, count * sizeof *uuids, error);
    if (status || count == 0) return status;
    uint64_t now_ms = (uint64_t)(read_clock(CLOCK_REALTIME) / MILLISECOND);
    struct random_state *state = &client->random;
    notice_fork();
    pthread_mutex_lock(&client->mutex);
    if (now_ms > state->uuid_ms || (state->uuid_counter + count) >> 42) {
        state->uuid_ms = MAX(now_ms, state->uuid_ms + 1);
        state->uuid_counter = get_number(uuids->bytes, 8) >> 23; /* leaves half of its range */
    }
    uint64_t unix_ms = state->uuid_ms, counter = state->uuid_counter;
    state->uuid_counter += count;
    pthread_mutex_unlock(&client->mutex);
    for (size_t i = 0; i < count; i++, counter++) {
        put_number(uuids[i].bytes, 8, unix_ms << 16 | counter >> 30);
        put_number(uuids[i].bytes + 8, 4, counter);
        set_version(&uuids[i], 7);
    }
    return IDGEN_OK;
}

idgen_status idgen_object_ids(idgen_client *client, idgen_object_id *ids, size_t count,
                              idgen_error *error) {
    const uint64_t counters = 1 << 24;
    uint64_t second = (uint64_t)(read_clock(CLOCK_REALTIME) / SECOND);
    struct random_state *state = &client->random;
    idgen_status status = IDGEN_OK;
    notice_fork();
    pthread_mutex_lock(&client->mutex);
    if (!state->objects_seeded) {
        uint64_t seed = 0;
        status = fill_at_random(&seed, sizeof seed, error);
        state->objects_seeded = status == IDGEN_OK;
        state->object_process = seed / counters;
        state->object_counter = seed;
    }
    /* The second never goes back, since the counters of an earlier one are forgotten. */
    if (second > state->object_second) {
        state->object_second = second;
        state->objects_left = counters;
    }
    for (size_t i = 0; !status && i < count; i++, state->objects_left--) {
        if (state->objects_left == 0) {
            state->object_process++; /* unlike new random bytes, these cannot have been used */
            state->objects_left = counters;
        }
        put_number(ids[i].bytes, 4, state->object_second);
        put_number(ids[i].bytes + 4, 5, state->object_process);
        put_number(ids[i].bytes + 9, 3, state->object_counter++);
    }
    pthread_mutex_unlock(&client->mutex);
    return status;
}

#define BASE62 "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"

static const char *characters_of(const char *alphabet) {
    if (!alphabet || !*alphabet || strcasecmp(alphabet, "base62") == 0) return BASE62;
    if (strcasecmp(alphabet, "base64url") == 0) return BASE62 "-_";
    if (strcasecmp(alphabet, "base32") == 0) return "0123456789abcdefghjkmnpqrstvwxyz";
    if (strcasecmp(alphabet, "digits") == 0) return "0123456789";
    if (strcasecmp(alphabet, "printable") == 0) return BASE62 "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~";
    return NULL;
}

idgen_status idgen_tokens(idgen_client *client, size_t length, const char *alphabet, char *tokens,
                          size_t count, idgen_error *error) {
    (void)client;
    if (length < 16 || length > 128)
        return fail(error, IDGEN_ARGUMENT, "a token has 16 to 128 characters, not %zu", length);
    const char *characters = characters_of(alphabet);
    if (!characters)
        return fail(
            error, IDGEN_BAD_REQUEST,
            "\"%.40s\" is not an alphabet: use base64url, base62, base32, digits or printable",
            alphabet);
    /* A byte beyond the last whole multiple of the alphabet would favour its first characters. */
    size_t size = strlen(characters), usable = 256 - 256 % size, total = count * (length + 1);
    for (size_t made = 0; made < total;) {
        uint8_t bytes[256];
        size_t drawn = MIN(total - made + 8, sizeof bytes);
        idgen_status status = fill_at_random(bytes, drawn, error);
        if (status) return status;
        for (size_t i = 0; i < drawn && made < total; i++) {
            if (bytes[i] < usable) tokens[made++] = characters[bytes[i] % size];
            if (made % (length + 1) == length) tokens[made++] = '\0';
        }
    }
    return IDGEN_OK;
}

idgen_status idgen_next_uuid4(idgen_client *client, idgen_uuid *uuid, idgen_error *error) {
    return idgen_uuid4(client, uuid, 1, error);
}

idgen_status idgen_next_uuid7(idgen_client *client, idgen_uuid *uuid, idgen_error *error) {
    return idgen_uuid7(client, uuid, 1, error);
}

idgen_status idgen_next_object_id(idgen_client *client, idgen_object_id *id, idgen_error *error) {
    return idgen_object_ids(client, id, 1, error);
}

idgen_status idgen_next_token(idgen_client *client, size_t length, const char *alphabet,
                              char *token, idgen_error *error) {
    return idgen_tokens(client, length, alphabet, token, 1, error);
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

/* Layouts. */

/* Reads a number up to LAST_MS. Returns what follows it, or NULL if there is no such number. */
static const char *read_decimal(const char *text, uint64_t *number) {
    if (!text || *text < '0' || *text > '9') return NULL;
    char *rest;
    *number = strtoull(text, &rest, 10);
    return *number <= LAST_MS ? rest : NULL;
}

static bool read_whole_decimal(const char *text, uint64_t *number) {
    const char *rest = read_decimal(text, number);
    return rest && !*rest;
}

/* How many bits lie below the time. */
static uint64_t time_shift(const idgen_layout *layout) {
    uint64_t shift = 0;
    for (size_t i = 0; i < layout->field_count; i++) shift += layout->fields[i].value;
    return shift;
}

static bool has_field(const idgen_layout *layout, const char *name) {
    for (size_t i = 0; i < layout->field_count; i++)
        if (strcmp(layout->fields[i].name, name) == 0) return true;
    return strcmp(name, "time") == 0;
}

/* Reads a list of fields that has no spaces. */
static bool read_fields(const char *text, idgen_layout *layout) {
    if (!text || strncmp(text, "time:", 5) != 0) return false;
    text = read_decimal(text + 5, &layout->time_bits);
    for (layout->field_count = 0; text && *text == ','; layout->field_count++) {
        idgen_field field = {"", 0};
        size_t length = strcspn(++text, ":,");
        if (text[length] != ':' || length >= sizeof field.name) return false;
        memcpy(field.name, text, length);
        text = read_decimal(text + length + 1, &field.value);
        if (field.value < 1 || has_field(layout, field.name)) return false;
        if (layout->field_count == sizeof layout->fields / sizeof field) return false;
        layout->fields[layout->field_count] = field;
    }
    return text && !*text;
}

static bool is_usable(const idgen_layout *layout) {
    return layout->time_bits >= 1 && layout->time_bits <= 63 &&
           time_shift(layout) <= 64 - layout->time_bits && layout->epoch_ms <= LAST_MS &&
           layout->tick_ms >= 1 && layout->tick_ms <= 1000;
}

static idgen_status refuse_layout(idgen_error *error) {
    return fail(error, IDGEN_ARGUMENT,
                "the layout is not usable: start from idgen_parse_layout, with an epoch in Unix ms "
                "and a tick of 1 to 1000 ms");
}

#define START_OF_2026 UINT64_C(1767225600000)

static const struct preset {
    const char *name, *fields;
    uint64_t tick_ms, epoch_ms;
} presets[] = {
    {"thread", "time:41,machine:10,thread:3,counter:10", 1, START_OF_2026},
    {"snowflake", "time:41,machine:10,counter:12", 1, START_OF_2026},
    {"instagram", "time:41,shard:13,counter:10", 1, START_OF_2026},
    {"pods", "time:41,machine:13,counter:9", 1, START_OF_2026},
    {"compact56", "time:41,machine:8,thread:2,counter:4", 1, START_OF_2026},
    {"js53", "time:37,machine:8,counter:8", 10, START_OF_2026},
    {"sonyflake", "time:39,counter:8,machine:16", 10, START_OF_2026},
    {"twitter", "time:41,datacenter:5,worker:5,counter:12", 1, UINT64_C(1288834974657)},
    {"discord", "time:42,worker:5,process:5,counter:12", 1, UINT64_C(1420070400000)},
};

idgen_status idgen_parse_layout(const char *text, idgen_layout *layout, idgen_error *error) {
    char plain[256] = ""; /* Any longer text fails to read, since a layout is far shorter. */
    size_t length = 0;
    for (const char *at = text ? text : ""; *at && length < sizeof plain - 1; at++)
        if (!isspace((unsigned char)*at)) plain[length++] = (char)tolower((unsigned char)*at);
    struct preset chosen = {"", plain, 1, START_OF_2026};
    for (size_t i = 0; i < sizeof presets / sizeof *presets; i++)
        if (strcmp(presets[i].name, plain) == 0) chosen = presets[i];
    *layout = (idgen_layout){.epoch_ms = chosen.epoch_ms, .tick_ms = chosen.tick_ms};
    if (read_fields(chosen.fields, layout) && is_usable(layout)) return IDGEN_OK;
    return fail(error, IDGEN_ARGUMENT,
                "\"%.80s\" is not a layout: use a preset such as thread, or different fields of at "
                "most 64 bits with time first, as in time:41,machine:10,counter:12",
                plain);
}

static idgen_status read_layout(const idgen_info *info, idgen_layout *layout, idgen_error *error) {
    const char *is_unsigned = idgen_info_value(info, "unsigned");
    *layout = (idgen_layout){.is_unsigned = is_unsigned && strcmp(is_unsigned, "true") == 0};
    if (read_fields(idgen_info_value(info, "layout"), layout) &&
        read_whole_decimal(idgen_info_value(info, "epoch_ms"), &layout->epoch_ms) &&
        read_whole_decimal(idgen_info_value(info, "tick_ms"), &layout->tick_ms) &&
        is_usable(layout))
        return IDGEN_OK;
    return fail(error, IDGEN_PROTOCOL, "the daemon named no usable layout, epoch and tick");
}

idgen_status idgen_get_layout(idgen_client *client, idgen_layout *layout, idgen_error *error) {
    idgen_info info = {""};
    idgen_status status = idgen_get_info(client, &info, error);
    return status ? status : read_layout(&info, layout, error);
}

idgen_status idgen_layout_decode(const idgen_layout *layout, uint64_t id, idgen_decoded *decoded,
                                 idgen_error *error) {
    if (!is_usable(layout)) return refuse_layout(error);
    uint64_t width = layout->time_bits + time_shift(layout);
    if (width < 64 && id >> width)
        return fail(error, IDGEN_ARGUMENT,
                    "%" PRIu64 " is wider than the layout; it comes from another", id);
    decoded->field_count = layout->field_count;
    for (size_t i = layout->field_count; i-- > 0;) {
        uint64_t bits = layout->fields[i].value;
        decoded->fields[i] = layout->fields[i];
        decoded->fields[i].value = id & ((UINT64_C(1) << bits) - 1);
        id >>= bits;
    }
    uint64_t tick = MIN(id, (LAST_MS - layout->epoch_ms) / layout->tick_ms);
    decoded->time_ms = layout->epoch_ms + tick * layout->tick_ms;
    return IDGEN_OK;
}

idgen_status idgen_layout_bounds(const idgen_layout *layout, int64_t from_ms, int64_t to_ms,
                                 uint64_t *lowest, uint64_t *highest, idgen_error *error) {
    if (!is_usable(layout)) return refuse_layout(error);
    if (to_ms < from_ms)
        return fail(error, IDGEN_ARGUMENT, "the span runs backwards; give the earlier time first");
    uint64_t shift = time_shift(layout), epoch = layout->epoch_ms, tick = layout->tick_ms;
    uint64_t sign_bits = layout->time_bits + shift == 64 && !layout->is_unsigned;
    uint64_t ticks = MIN(UINT64_C(1) << (layout->time_bits - sign_bits), (LAST_MS - epoch) / tick);
    uint64_t first = from_ms < (int64_t)epoch ? 0 : ((uint64_t)from_ms - epoch) / tick;
    uint64_t end = to_ms < (int64_t)epoch ? 0 : MIN(((uint64_t)to_ms - epoch) / tick + 1, ticks);
    if (first >= end)
        return fail(error, IDGEN_ARGUMENT,
                    "no ID has such a time: the layout lasts from %" PRIu64 " to %" PRIu64
                    " in Unix milliseconds",
                    epoch, epoch + ticks * tick);
    *lowest = first << shift;
    *highest = (end << shift) - 1;
    return IDGEN_OK;
}

idgen_status idgen_info_decode(const idgen_info *info, uint64_t id, idgen_decoded *decoded,
                               idgen_error *error) {
    idgen_layout layout;
    idgen_status status = read_layout(info, &layout, error);
    return status ? status : idgen_layout_decode(&layout, id, decoded, error);
}

idgen_status idgen_decode(idgen_client *client, uint64_t id, idgen_decoded *decoded,
                          idgen_error *error) {
    idgen_info info = {""};
    idgen_status status = idgen_get_info(client, &info, error);
    return status ? status : idgen_info_decode(&info, id, decoded, error);
}
