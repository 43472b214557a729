/* A client for the idgen daemon, for C99 and C++.
 *
 * A client connects on first use. It is safe to share between threads and to keep using on both
 * sides of a fork, so a program needs only one. Each call has a deadline, within which it redials
 * and retries: a restart of the daemon goes unnoticed. Once a call has had no answer by its
 * deadline, later ones fail within 50 ms, until the daemon is back. Once one has waited out
 * IDGEN_STORE, later ones for that sequence or pool fail with it at once, until the store is back.
 *
 * A call returns IDGEN_OK with all that was asked for in the caller's memory. Otherwise nothing
 * there may be used, and it fills in `error`, which may be NULL.
 */
#ifndef IDGEN_H
#define IDGEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum idgen_status {
    IDGEN_OK = 0,

    /* Refusals by the daemon. A newer one may send other values, up to 255. */
    IDGEN_BAD_REQUEST = 1, /* a bad count, name or alphabet */
    IDGEN_UNSUPPORTED = 2, /* the daemon, or its layout, lacks this kind of ID */
    IDGEN_NOT_FOUND = 3,   /* no such sequence or pool; a shard that this host does not serve */
    IDGEN_NO_LEASE = 4,    /* no usable machine number now */
    IDGEN_CLOCK = 5,       /* the daemon's clock is behind */
    IDGEN_BUSY = 6,        /* at capacity, or shutting down */
    IDGEN_STORE = 7,       /* the store is needed and does not answer */
    IDGEN_EXHAUSTED = 8,   /* the time field, sequence or pool is used up */
    IDGEN_BLOCKED = 9,     /* an operator must act first */

    /* Failures that the client finds. */
    IDGEN_CONNECTION = 256, /* no connection could be made or kept */
    IDGEN_TIMEOUT = 257,    /* the deadline passed without an answer */
    IDGEN_PROTOCOL = 258,   /* the reply broke the protocol */
    IDGEN_ARGUMENT = 259,   /* the client refused an argument, or IDGEN_TIMEOUT */
    IDGEN_SYSTEM = 260      /* the system gave no random bytes */
} idgen_status;

typedef struct idgen_error {
    idgen_status status;
    char message[1024]; /* names the cause and the remedy */
} idgen_error;

typedef struct idgen_client idgen_client;

/* Makes a client for `socket`, or if that is NULL or empty for IDGEN_SOCKET, else /run/idgen.sock.
 * Returns NULL only when out of memory. */
idgen_client *idgen_new(const char *socket);

/* Returns the lane of a client on which no call is in progress, and frees it. NULL is allowed. */
void idgen_free(idgen_client *client);

/* The settings, to be made before the client is shared: how long one call may take (IDGEN_TIMEOUT,
 * else 5000), and how long prefetched IDs are kept (10; 0 turns prefetch and the lane off). */
void idgen_set_timeout_ms(idgen_client *client, uint32_t timeout_ms);
void idgen_set_max_age_ms(idgen_client *client, uint32_t max_age_ms);

/* One ID, above all that this client has given. Most calls need no round trip: rare ones are served
 * from the client's lane, and frequent ones from a prefetched batch. An ID fits an int64_t, unless
 * the daemon runs with --unsigned. */
idgen_status idgen_next(idgen_client *client, uint64_t *id, idgen_error *error);

/* Rising IDs. */
idgen_status idgen_take(idgen_client *client, uint64_t *ids, size_t count, idgen_error *error);

/* One ID above `after`, which may come from any host. */
idgen_status idgen_after(idgen_client *client, uint64_t after, uint64_t *id, idgen_error *error);

/* IDs that carry a logical shard. */
idgen_status idgen_shard_ids(idgen_client *client, uint32_t shard, uint64_t *ids, size_t count,
                             idgen_error *error);

/* Values of a sequence that `idgen sequence create` has made. */
idgen_status idgen_sequence(idgen_client *client, const char *name, uint64_t *values, size_t count,
                            idgen_error *error);

/* Values of one scope of a sequence that was made with --scoped. A scope starts on first use. */
idgen_status idgen_scoped_sequence(idgen_client *client, const char *name, const char *scope,
                                   uint64_t *values, size_t count, idgen_error *error);

typedef struct idgen_key {
    char text[80];
    uint64_t expires_ms; /* Unix time; 0 is never */
} idgen_key;

/* Short keys from a pool that `idgen keys create` has made. */
idgen_status idgen_keys(idgen_client *client, const char *pool, idgen_key *keys, size_t count,
                        idgen_error *error);

typedef struct idgen_uuid {
    uint8_t bytes[16];
} idgen_uuid;

/* Random UUIDs, and time-ordered ones, which rise strictly for one client. Like ObjectIDs and
 * tokens, they are made in this process and need no daemon. */
idgen_status idgen_uuid4(idgen_client *client, idgen_uuid *uuids, size_t count, idgen_error *error);
idgen_status idgen_uuid7(idgen_client *client, idgen_uuid *uuids, size_t count, idgen_error *error);

typedef struct idgen_object_id {
    uint8_t bytes[12];
} idgen_object_id;

/* BSON ObjectIDs. */
idgen_status idgen_object_ids(idgen_client *client, idgen_object_id *ids, size_t count,
                              idgen_error *error);

/* These write the usual lower-case form and a NUL, and return `text`. */
#define IDGEN_UUID_TEXT_SIZE 37
#define IDGEN_OBJECT_ID_TEXT_SIZE 25
char *idgen_format_uuid(const idgen_uuid *uuid, char text[IDGEN_UUID_TEXT_SIZE]);
char *idgen_format_object_id(const idgen_object_id *id, char text[IDGEN_OBJECT_ID_TEXT_SIZE]);

/* Unguessable tokens of 16 to 128 characters, each followed by a NUL: `tokens` must have room for
 * count * (length + 1) bytes. The alphabet is "base62" (also for NULL), "base64url", "base32",
 * "digits" or "printable". */
idgen_status idgen_tokens(idgen_client *client, size_t length, const char *alphabet, char *tokens,
                          size_t count, idgen_error *error);

/* The calls above for one value, under the names that they have in every language. */
idgen_status idgen_next_in_shard(idgen_client *client, uint32_t shard, uint64_t *id,
                                 idgen_error *error);
idgen_status idgen_next_in_sequence(idgen_client *client, const char *name, uint64_t *value,
                                    idgen_error *error);
idgen_status idgen_next_in_scope(idgen_client *client, const char *name, const char *scope,
                                 uint64_t *value, idgen_error *error);
idgen_status idgen_next_key(idgen_client *client, const char *pool, idgen_key *key,
                            idgen_error *error);
idgen_status idgen_next_uuid4(idgen_client *client, idgen_uuid *uuid, idgen_error *error);
idgen_status idgen_next_uuid7(idgen_client *client, idgen_uuid *uuid, idgen_error *error);
idgen_status idgen_next_object_id(idgen_client *client, idgen_object_id *id, idgen_error *error);
idgen_status idgen_next_token(idgen_client *client, size_t length, const char *alphabet,
                              char *token, idgen_error *error);

typedef struct idgen_info {
    char pairs[4096]; /* strings of key=value, ended by an empty one */
} idgen_info;

/* What the daemon says about itself. It answers even when it cannot issue IDs. */
idgen_status idgen_get_info(idgen_client *client, idgen_info *info, idgen_error *error);

/* One value within `info`, or NULL. The keys include version, ready, reason (when not ready),
 * machine, layout, epoch_ms, tick_ms, max_age_ms, unsigned and store. */
const char *idgen_info_value(const idgen_info *info, const char *key);

typedef struct idgen_field {
    char name[16];
    uint64_t value;
} idgen_field;

typedef struct idgen_decoded {
    uint64_t time_ms; /* Unix time of the start of the ID's tick */
    size_t field_count;
    idgen_field fields[8]; /* the others, such as machine and counter, from the highest bits down */
} idgen_decoded;

/* Takes an ID apart by the daemon's layout. For many IDs, the second form saves the round trips. */
idgen_status idgen_decode(idgen_client *client, uint64_t id, idgen_decoded *decoded,
                          idgen_error *error);
idgen_status idgen_info_decode(const idgen_info *info, uint64_t id, idgen_decoded *decoded,
                               idgen_error *error);

/* What the bits of an ID mean. Using one needs no daemon. */
typedef struct idgen_layout {
    /* These three may be changed, as by the daemon's --epoch, --tick and --unsigned. */
    uint64_t epoch_ms, tick_ms;
    bool is_unsigned;

    uint64_t time_bits;
    size_t field_count;
    idgen_field fields[8]; /* those below the time, each with its bits as its value */
} idgen_layout;

/* Reads a preset's name, such as the default "thread", or fields as in "time:41,counter:22". */
idgen_status idgen_parse_layout(const char *text, idgen_layout *layout, idgen_error *error);

/* Asks the daemon for its layout. */
idgen_status idgen_get_layout(idgen_client *client, idgen_layout *layout, idgen_error *error);

/* Takes an ID apart. One that is wider than the layout gives IDGEN_ARGUMENT. */
idgen_status idgen_layout_decode(const idgen_layout *layout, uint64_t id, idgen_decoded *decoded,
                                 idgen_error *error);

/* The lowest and highest ID of the Unix times from `from_ms` to `to_ms`, both included. A span that
 * reaches outside the layout's lifetime is cut to it. One that lies wholly outside, or runs
 * backwards, gives IDGEN_ARGUMENT. */
idgen_status idgen_layout_bounds(const idgen_layout *layout, int64_t from_ms, int64_t to_ms,
                                 uint64_t *lowest, uint64_t *highest, idgen_error *error);

#ifdef __cplusplus
}
#endif

#endif
