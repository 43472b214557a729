openapi: 3.0.3
info:
  title: idgen
  version: "1"
  description: |
    Every route is served on the Unix socket, as in `curl -X POST --unix-socket /run/idgen.sock http://idgen/v1/ids`.
    With `--http`, the routes not tagged `admin` are served on TCP too. There, those tagged `values` need
    `--http-ids`, and all under `/v1/` need the bearer token if `--http-token-file` is set.
    Numbers that can pass 2^53 are strings.
tags:
  - {name: values, description: "Issue exactly `count` values. Prefer POST, since some frameworks and proxies merge or cache identical GETs."}
  - {name: state, description: Report how things stand.}
  - {name: health, description: Open to anyone.}
  - {name: admin, description: "Only for root and the daemon's own user, on the Unix socket."}
security: [{}, {token: []}]
paths:
  /v1/ids:
    post:
      tags: [values]
      summary: Time-ordered IDs, rising
      parameters: &ids
        - $ref: "#/components/parameters/count"
        - {name: after, in: query, description: All IDs are above this one., schema: {$ref: "#/components/schemas/Number"}}
        - {name: shard, in: query, description: For a layout with a shard field., schema: {type: integer, minimum: 0}}
      responses: &values
        "200": {$ref: "#/components/responses/Values"}
        default: &error {$ref: "#/components/responses/Error"}
    get: {tags: [values], summary: The same as POST, parameters: *ids, responses: *values}
  /v1/uuids:
    post:
      tags: [values]
      summary: UUIDs
      parameters: &uuids
        - $ref: "#/components/parameters/count"
        - {name: version, in: query, schema: {type: integer, enum: [4, 7], default: 7}}
      responses: *values
    get: {tags: [values], summary: The same as POST, parameters: *uuids, responses: *values}
  /v1/objectids:
    post:
      tags: [values]
      summary: BSON ObjectIDs, in hexadecimal
      parameters: &count [$ref: "#/components/parameters/count"]
      responses: *values
    get: {tags: [values], summary: The same as POST, parameters: *count, responses: *values}
  /v1/tokens:
    post:
      tags: [values]
      summary: Unguessable tokens
      parameters: &tokens
        - $ref: "#/components/parameters/count"
        - {name: length, in: query, schema: {type: integer, minimum: 16, maximum: 128, default: 32}}
        - {name: alphabet, in: query, schema: {type: string, enum: [base62, base64url, base32, digits, printable], default: base62}}
      responses: *values
    get: {tags: [values], summary: The same as POST, parameters: *tokens, responses: *values}
  /v1/sequences/{name}/next:
    parameters: &name [$ref: "#/components/parameters/name"]
    post:
      tags: [values]
      summary: Values of a sequence, or of one of its scopes, which starts on first use
      parameters: &countAndScope [$ref: "#/components/parameters/count", $ref: "#/components/parameters/scope"]
      responses: *values
    get: {tags: [values], summary: The same as POST, parameters: *countAndScope, responses: *values}
  /v1/keys/{name}/next:
    parameters: *name
    post: {tags: [values], summary: Short keys of a pool, parameters: *count, responses: *values}
    get: {tags: [values], summary: The same as POST, parameters: *count, responses: *values}

  /v1/decode:
    get:
      tags: [state]
      summary: The time and the other fields of a time-ordered ID, in this daemon's layout
      parameters:
        - {name: id, in: query, required: true, description: Negative if an unsigned ID comes from a signed column., schema: {type: string, pattern: "^-?[0-9]+$"}}
      responses:
        "200": {description: The fields., content: {application/json: {schema: {$ref: "#/components/schemas/Decoded"}}}}
        default: *error
  /v1/bounds:
    get:
      tags: [state]
      summary: The lowest and highest ID of a time or a span, both included
      parameters:
        - {name: from, in: query, required: true, description: "Any time that `idgen bounds` takes, such as 2026-03-01T09:00:00Z, a date or `now`.", schema: {type: string}}
        - {name: to, in: query, description: The end of the span. The default is the end of what `from` names., schema: {type: string}}
      responses:
        "200": {description: The two IDs., content: {application/json: {schema: {$ref: "#/components/schemas/Bounds"}}}}
        default: *error

  /healthz:
    get: {tags: [health], summary: Whether the daemon is alive and has its socket file; the store plays no part, responses: &text {"200": {$ref: "#/components/responses/Text"}, default: *error}}
  /readyz:
    get: {tags: [health], summary: Whether it can issue time-ordered IDs and is not stopping; 503 if not, responses: *text}
  /metrics:
    get: {tags: [health], summary: Prometheus metrics, responses: *text}
  /openapi.yaml:
    get:
      tags: [health]
      summary: This file
      responses: {"200": {description: YAML., content: {application/yaml: {}}}}
  /v1/status:
    get:
      tags: [state]
      summary: The daemon's state, ready or not
      responses:
        "200": {description: The state., content: {application/json: {schema: {$ref: "#/components/schemas/DaemonStatus"}}}}
        default: *error
  /v1/machines:
    get:
      tags: [state]
      summary: Every machine number or shard that was ever claimed
      parameters:
        - {name: stale, in: query, description: "If the store does not answer, reply with what the daemon last saw.", schema: {type: boolean}}
      responses:
        "200": {description: The numbers., content: {application/json: {schema: {$ref: "#/components/schemas/Machines"}}}}
        default: *error
  /v1/callers:
    get:
      tags: [state]
      summary: Who has drawn what from this daemon since it started
      responses:
        "200": {description: "Counts by user and process, without IDs from lanes.", content: {application/json: {schema: {$ref: "#/components/schemas/Callers"}}}}
        default: *error
  /v1/sequences:
    get:
      tags: [state]
      summary: All sequences, or a page of them
      parameters: &page
        - {name: prefix, in: query, description: Only names that start with this., schema: {type: string}}
        - {name: after, in: query, description: "Only names that sort above this, such as a reply's `next_after`.", schema: {type: string}}
        - {name: limit, in: query, description: "At most so many. The default is all, or 1,000 of a sequence's scopes.", schema: {type: integer, minimum: 1, maximum: 10000}}
      responses: &sequences
        "200": {description: By name., content: {application/json: {schema: {$ref: "#/components/schemas/Sequences"}}}}
        default: *error
  /v1/keys:
    get:
      tags: [state]
      summary: All pools of short keys, or a page of them
      parameters: *page
      responses:
        "200": {description: By name., content: {application/json: {schema: {$ref: "#/components/schemas/Pools"}}}}
        default: *error

  /v1/sequences/{name}:
    parameters: *name
    get:
      tags: [state]
      summary: One sequence or scope
      parameters: &scope [$ref: "#/components/parameters/scope"]
      responses: &sequence
        "200": {description: The sequence., content: {application/json: {schema: {$ref: "#/components/schemas/Sequence"}}}}
        default: *error
    put:
      tags: [admin]
      summary: Create a sequence; with the same settings again, change nothing
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SequenceSettings"}}}}
      responses: *sequence
    patch:
      tags: [admin]
      summary: Change a sequence's block, max or max_scopes; absent fields stay as they are
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/SequenceSettings"}}}}
      responses: *sequence
    delete:
      tags: [admin]
      summary: Delete a sequence with all its scopes, or one scope; its values are never issued again
      parameters: *scope
      responses: &deleted
        "200": {description: What was deleted., content: {application/json: {schema: {$ref: "#/components/schemas/Deleted"}}}}
        default: *error
  /v1/sequences/{name}/scopes:
    parameters: *name
    get: {tags: [state], summary: A page of the scopes that are in use, parameters: *page, responses: *sequences}
  /v1/sequences/{name}/advance:
    parameters: *name
    post:
      tags: [admin]
      summary: Make later values greater than a given one, in one scope or in all
      parameters: *scope
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Advance"}}}}
      responses: *sequence
  /v1/keys/{name}:
    parameters: *name
    get:
      tags: [state]
      summary: One pool
      responses: &pool
        "200": {description: The pool., content: {application/json: {schema: {$ref: "#/components/schemas/Pool"}}}}
        default: *error
    put:
      tags: [admin]
      summary: Create a pool; with the same settings again, change nothing
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/PoolSettings"}}}}
      responses: *pool
    patch:
      tags: [admin]
      summary: Change a pool's max_length, filter or blocklist; absent fields stay as they are
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/PoolChanges"}}}}
      responses: *pool
    delete: {tags: [admin], summary: Delete a pool, responses: *deleted}
  /v1/apply:
    post:
      tags: [admin]
      summary: Create and change sequences and pools to match a declaration; delete none
      parameters:
        - {name: dry_run, in: query, description: Only say what would change., schema: {type: boolean}}
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Declaration"}}}}
      responses:
        "200": {description: The differences., content: {application/json: {schema: {$ref: "#/components/schemas/Applied"}}}}
        default: *error
  /v1/export:
    get:
      tags: [admin]
      summary: The store's contents, with the secrets of pools
      responses:
        "200": {description: A file for /v1/import., content: {application/json: {schema: {type: object}}}}
        default: *error
  /v1/import:
    post:
      tags: [admin]
      summary: Raise counters and ceilings to those of an export
      parameters:
        - {name: final, in: query, description: "Vouch that nothing was issued since this export of a retired store, so that its counters serve at once.", schema: {type: boolean}}
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200": {description: What was raised., content: {application/json: {schema: {$ref: "#/components/schemas/Imported"}}}}
        default: *error
  /v1/advance:
    post:
      tags: [admin]
      summary: Make many sequences and scopes go on above values
      parameters:
        - &dryRun {name: dry_run, in: query, description: Only say what it would do., schema: {type: boolean}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/HighestValues"}}}}
      responses:
        "200": {description: How many were moved., content: {application/json: {schema: {$ref: "#/components/schemas/Advanced"}}}}
        default: *error
  /v1/recover:
    get:
      tags: [admin]
      summary: What a recovery would do
      description: Without a margin, every counter is listed as refused, with its rate.
      parameters:
        - &margin {name: margin, in: query, description: The most values that any counter has issued since the snapshot., schema: {type: integer, minimum: 0}}
        - &counterMargin
          name: counter_margin
          in: query
          description: The margin of one counter, as NAME=N, sequence:NAME=N or pool:NAME=N. The name * stands for every counter that was left blocked.
          schema: {type: array, items: {type: string}}
        - &nothingLost {name: nothing_lost, in: query, description: Vouch that the store has lost nothing., schema: {type: boolean}}
        - &allowance {name: allowance, in: query, description: How many values of a counter daemons may have in hand. It is worked out unless given., schema: {type: integer, minimum: 0}}
        - &all {name: all, in: query, description: "Take it for a new loss, even if the fleet is serving and only single counters are named.", schema: {type: boolean}}
      responses: &recovery
        "200": {description: The counters., content: {application/json: {schema: {$ref: "#/components/schemas/Recovery"}}}}
        default: *error
    post:
      tags: [admin]
      summary: Go on after the store has lost writes
      description: It needs exactly one of margins, a body with the highest values in use, or nothing_lost.
      parameters: [*margin, *counterMargin, *nothingLost, *allowance, *all, *dryRun]
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/HighestValues"}}}}
      responses: *recovery
  /v1/fleet/init:
    post:
      tags: [admin]
      summary: Found a fleet with this daemon's layout, lease-ttl and reservation, unless the store has one
      parameters: [{name: after_loss, in: query, description: Start behind a fence and blocked., schema: {type: boolean}}]
      responses: &fleet
        "200": {description: The fleet., content: {application/json: {schema: {$ref: "#/components/schemas/Fleet"}}}}
        default: *error
  /v1/fleet/raise:
    post:
      tags: [admin]
      summary: Allow the fleet's daemons a longer lease-ttl or reservation
      parameters:
        - {name: lease_ttl_ms, in: query, schema: {type: integer, minimum: 0, maximum: 86400000}}
        - {name: reservation_ms, in: query, schema: {type: integer, minimum: 0, maximum: 604800000}}
      responses: *fleet
  /v1/fleet/set-aside:
    post:
      tags: [admin]
      summary: Give a database's generator its machine number for good, or a backfill its share of one
      parameters:
        - {name: generator, in: query, description: Its name. Without one the request is a backfill's., schema: {type: string}}
        - {name: machine, in: query, description: A number that nothing else uses. The default is a spare one., schema: {type: integer, minimum: 0}}
      responses:
        "200": {description: What was given., content: {application/json: {schema: {$ref: "#/components/schemas/SetAside"}}}}
        default: *error
  /v1/fleet/reclaim/{name}:
    get:
      tags: [admin]
      summary: What lowering the ceiling of a number that a wrong clock has spent would do and risk
      responses: &repair
        "200": {description: The plan., content: {application/json: {schema: {$ref: "#/components/schemas/Repair"}}}}
        default: *error
    post: {tags: [admin], summary: Lower that ceiling, responses: *repair}
    parameters: [{name: name, in: path, required: true, description: The machine number or shard., schema: {type: integer, minimum: 0}}]
  /v1/fleet/lower-fence:
    get: {tags: [admin], summary: What lowering a fence that a wrong clock has set would do and risk, responses: *repair}
    post: {tags: [admin], summary: Lower that fence, responses: *repair}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
  parameters:
    count: {name: count, in: query, schema: {type: integer, minimum: 1, maximum: 10000, default: 1}}
    name: {name: name, in: path, required: true, description: 'Without "..".', schema: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"}}
    scope: {name: scope, in: query, description: 'For a scoped sequence. Without "..".', schema: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,127}$"}}
  responses:
    Values:
      description: "The values. With `Accept: text/plain`, one a line."
      headers:
        Idgen-Expires-At: {description: When keys of a pool with a TTL expire., schema: {$ref: "#/components/schemas/Time"}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/Values"}}
        text/plain: {schema: {type: string}}
    Text:
      description: Plain text.
      content: {text/plain: {schema: {type: string}}}
    Error:
      description: A refusal. A 503 is worth a retry and has a Retry-After header.
      content: {application/json: {schema: {$ref: "#/components/schemas/ErrorReply"}}}
  schemas:
    Number: {type: string, pattern: "^[0-9]+$"}
    Time: {type: string, format: date-time}
    Values:
      type: object
      required: [ids]
      properties:
        ids: &strings {type: array, items: {type: string}}
        expires_at: &time {$ref: "#/components/schemas/Time"}
    Decoded:
      type: object
      description: Has one more property for each field of the layout beside time, such as machine and counter.
      required: [id, time]
      properties:
        id: {$ref: "#/components/schemas/Number"}
        time: *time
      additionalProperties: {type: integer}
    Bounds:
      type: object
      required: [lowest, highest]
      properties:
        lowest: {$ref: "#/components/schemas/Number"}
        highest: {$ref: "#/components/schemas/Number"}
    ErrorReply:
      type: object
      required: [error]
      properties:
        error: {$ref: "#/components/schemas/ErrorDetail"}
    ErrorDetail:
      type: object
      required: [code, message]
      properties:
        code:
          type: string
          enum: [BAD_REQUEST, UNSUPPORTED, NOT_FOUND, NO_LEASE, CLOCK, BUSY, STORE, EXHAUSTED, BLOCKED, UNAUTHORIZED, FORBIDDEN, METHOD_NOT_ALLOWED]
        message: {type: string, description: The cause and the remedy.}
    DaemonStatus:
      type: object
      properties:
        version: {type: string}
        ready: {type: boolean}
        code: {type: string, description: When not ready.}
        reason: {type: string, description: When not ready.}
        until: *time
        machine: {type: integer, nullable: true}
        shards: {type: string, example: "0-99,200"}
        layout: {type: string}
        epoch_ms: {type: integer}
        tick_ms: {type: integer}
        max_age_ms: {type: integer}
        unsigned: {type: boolean}
        workers: {type: integer}
        exhausted_at: *time
        store: {type: string, enum: [consul, postgres, local]}
        store_address: {type: string, description: "Where a shared store is, with its prefix or schema."}
        trust: {type: string, enum: [unread, no-fleet, old-format, lost, copied, wrong-clock, silent, roll-call, trusted], description: What the daemon made of the store at its latest read.}
        store_error: {type: string}
        fleet: {type: string}
        lease_left_ms: {type: integer, description: How long it could serve without the store.}
        blocked: {type: boolean, description: Whether sequences and pools await a recovery.}
        counters_failing: {type: integer, description: How many have refused a caller within a minute and granted nothing since.}
        failing: {type: array, description: The first 20 of those., items: {$ref: "#/components/schemas/FailingCounter"}}
        in_hand: {type: array, description: The 20 counters in use whose values in hand would end first., items: {$ref: "#/components/schemas/ValuesInHand"}}
        work:
          type: object
          description: Present during a long pass over the sequences and pools, such as a step of an import or a recovery.
          required: [step, done, total]
          properties:
            step: {type: string}
            done: {type: integer}
            total: {type: integer}
        clock_behind_ms: {type: integer}
        started_at: *time
        connections: {type: integer}
        warnings: *strings
        fleet_format: {type: integer}
        reservation_ms: {type: integer, description: How far ahead the last renewal reserved.}
        short_reservation: {type: string, enum: [setting, shards, pinned, fleet, even, young], description: Why that was no further than lease-ttl.}
        short_reservation_reason: {type: string}
        resumed: {type: boolean, description: Whether this process took over the last one's lease.}
        not_resumed_reason: {type: string, description: 'Why it did not, after a crash.'}
        cannot_resume_reason: {type: string, description: Why the next process will not.}
        fence_until: *time
        disk_error: {type: string, description: Why the state folder cannot be saved.}
        token_files: {type: array, items: {$ref: "#/components/schemas/TokenFile"}}
    TokenFile:
      type: object
      properties:
        use: {type: string, enum: [consul, http]}
        path: {type: string}
        read_at: *time
        error: {type: string, description: Why the latest read gave no token. The one from read_at stays in use.}
    FailingCounter:
      type: object
      properties: {kind: {type: string}, name: {type: string}, error: {type: string}}
    ValuesInHand:
      type: object
      properties:
        kind: {type: string}
        name: {type: string}
        values: {type: string, description: How many the daemon could serve without the store.}
        lasts_ms: {type: integer, description: For how long at its recent rate.}
        strict: {type: boolean, description: Whether each value needs the store.}
    Fleet:
      type: object
      properties:
        identity: {type: string}
        founded: {type: boolean, description: Whether this request founded it.}
        layout: {type: string}
        epoch_ms: {type: integer}
        tick_ms: {type: integer}
        lease_ttl_ms: {type: integer, description: The longest that a daemon may have.}
        reservation_ms: {type: integer, description: The longest that a daemon may have.}
    Repair:
      type: object
      properties:
        needed: {type: boolean, description: Whether the ceiling or fence lies further ahead than any right clock would put it.}
        applied: {type: boolean}
        from: {$ref: "#/components/schemas/Time"}
        to: {$ref: "#/components/schemas/Time"}
        risk: {type: string}
    SetAside:
      type: object
      properties:
        machine: {type: integer}
        from: *time
        until: *time
        granted_at: *time
        share: {type: integer, description: "Which of the equal parts of each tick a backfill has, from 0."}
        shares: {type: integer}
    Machines:
      type: object
      properties:
        field: {type: string, enum: [machine, shard]}
        total: {type: integer}
        machines: {type: array, items: {$ref: "#/components/schemas/Machine"}}
        store_error: {type: string, description: "Set if the list is the one of `seen_at`, because the store did not answer."}
        seen_at: *time
    Machine:
      type: object
      properties:
        number: {type: integer}
        host: {type: string}
        state: {type: string, enum: [held, reserved, free, aside, unreadable]}
        generator: {type: string, description: For which the number is set aside.}
        ceiling: *time
        self: {type: boolean}
        note: {type: string}
        version: {type: string, description: Of the last holder. The first release names none.}
        format: {type: integer, description: The newest fleet format that the last holder can work in.}
        reservation_ms: {type: integer, description: "How far ahead its last renewal reserved, unless the number is free."}
    Callers:
      type: object
      properties:
        started_at: *time
        uptime_ms: {type: integer}
        id_capacity: {type: number, description: IDs a second that the layout allows for the numbers held.}
        issued: &issued {type: object, additionalProperties: {type: integer}, description: By kind.}
        users: {type: array, items: {$ref: "#/components/schemas/CallerUser"}}
        processes:
          type: array
          description: Root and the daemon's user see all, another local user sees its own, and a TCP peer sees none.
          items: {$ref: "#/components/schemas/CallerProcess"}
        omitted_processes: {type: integer, description: "Those beyond the 1,000 that have drawn the most."}
        pid_namespace: {type: string}
    CallerUser:
      type: object
      properties:
        uid: &uid {type: string, description: "A number, `tcp` or `other`."}
        connections: {type: integer}
        lanes: {type: integer}
        issued: *issued
        draws: {type: array, items: {$ref: "#/components/schemas/CallerDraw"}}
    CallerDraw:
      type: object
      properties:
        kind: {type: string, enum: [sequence, key]}
        name: {type: string}
        issued: {type: integer}
        free: {$ref: "#/components/schemas/Number"}
    CallerProcess:
      type: object
      properties:
        serial: {type: integer, description: Tells it from an earlier caller with the same PID or address.}
        uid: *uid
        pid: {type: integer}
        address: {type: string}
        connected_at_ms: {type: integer, description: The daemon's uptime at its latest connection.}
        connections: {type: integer}
        lanes: {type: integer}
        issued: *issued
    SequenceSettings:
      type: object
      additionalProperties: false
      properties:
        start: &number {$ref: "#/components/schemas/Number"}
        stride: *number
        block: *number
        max: *number
        scoped: {type: boolean, description: "Makes a family of sequences, one for each scope."}
        new: &new {type: boolean, description: "The name was never in use, so it need not start past the margins of earlier recoveries."}
        max_scopes: {type: integer, minimum: 1, maximum: 10000000, description: "100,000 unless given."}
    Sequence:
      type: object
      properties:
        name: {type: string}
        start: *number
        stride: *number
        block: *number
        max: *number
        next: *number
        used: *number
        free: *number
        blocked: {type: boolean}
        created: {type: boolean}
        scope: {type: string, description: Set if this is one scope of the sequence.}
        scoped: {type: boolean, description: "Set for a family, whose next is where a new scope starts."}
        scopes: {type: integer}
        max_scopes: {type: integer}
        warnings: *strings
    Sequences:
      type: object
      properties:
        sequences: {type: array, items: {$ref: "#/components/schemas/Sequence"}}
        next_after: {type: string, description: "If more follow, the parameter `after` that asks for them."}
    Advance:
      type: object
      required: [value]
      additionalProperties: false
      properties:
        value: *number
    PoolSettings:
      type: object
      additionalProperties: false
      properties:
        length: {type: integer, minimum: 4, maximum: 10, default: 6}
        max_length: {type: integer, minimum: 4, maximum: 10}
        alphabet: {type: string, enum: [base64url, base62, base32, digits], default: base64url}
        prefix: {type: string, pattern: "^[A-Za-z0-9_.~-]{0,16}$"}
        ttl_ms: {type: integer, minimum: 0}
        quarantine_ms: {type: integer, minimum: 0, description: 24 hours unless given.}
        filter: {type: boolean, description: "Skip keys with a listed word, or with punctuation at either end. On for a new pool."}
        new: *new
        blocklist: &words {type: array, maxItems: 2000, items: {type: string, pattern: "^[A-Za-z0-9]{3,12}$"}, description: Words beside the built-in ones.}
    PoolChanges:
      type: object
      additionalProperties: false
      properties:
        max_length: {type: integer, minimum: 4, maximum: 10}
        filter: {type: boolean}
        blocklist: *words
        length: {type: integer, description: Cannot change.}
        alphabet: {type: string, description: Cannot change.}
        prefix: {type: string, description: Cannot change.}
        ttl_ms: {type: integer, description: Cannot change.}
        quarantine_ms: {type: integer, description: Cannot change.}
    Pool:
      type: object
      properties:
        name: {type: string}
        first_length: {type: integer}
        length: {type: integer}
        max_length: {type: integer}
        alphabet: {type: string}
        characters: {type: string}
        prefix: {type: string}
        ttl_ms: {type: integer}
        quarantine_ms: {type: integer}
        filter: {type: boolean}
        added_words: {type: integer}
        used: *number
        recovered: *number
        free: *number
        blocked: {type: boolean}
        created: {type: boolean}
        warnings: *strings
    Pools:
      type: object
      properties:
        pools: {type: array, items: {$ref: "#/components/schemas/Pool"}}
        next_after: {type: string, description: "If more follow, the parameter `after` that asks for them."}
    Deleted:
      type: object
      properties:
        kind: {type: string, enum: [sequence, scope, pool]}
        name: {type: string}
        warnings: *strings
    Declaration:
      type: object
      additionalProperties: false
      properties:
        sequences: {type: object, additionalProperties: {$ref: "#/components/schemas/SequenceSettings"}}
        pools: {type: object, additionalProperties: {$ref: "#/components/schemas/PoolSettings"}}
    Applied:
      type: object
      properties:
        applied: {type: boolean}
        differences: {type: array, items: {$ref: "#/components/schemas/Difference"}}
        warnings: *strings
    Difference:
      type: object
      properties:
        kind: {type: string, enum: [pool, sequence]}
        name: {type: string}
        action: {type: string, enum: [none, create, change]}
        before: {type: string, description: The settings in words.}
        after: {type: string}
    Imported:
      type: object
      properties:
        machines: {type: integer}
        sequences: {type: integer}
        pools: {type: integer}
        blocked: {type: boolean}
        deleted: {type: array, items: {type: string}, description: "What was in use here and is deleted in the file, each as KIND NAME."}
        treatment: {type: string, enum: [final, backup]}
        exported_at: {$ref: "#/components/schemas/Time"}
    HighestValues:
      type: object
      additionalProperties: false
      properties:
        values: {type: array, items: {$ref: "#/components/schemas/HighestValue"}}
    HighestValue:
      type: object
      required: [name, value]
      additionalProperties: false
      properties:
        name: {type: string, description: "NAME, or NAME/SCOPE for a scope."}
        value: *number
    Advanced:
      type: object
      properties:
        applied: {type: boolean}
        advanced: {type: integer}
        started: {type: integer, description: Scopes that were not in use before.}
        warnings: *strings
    Recovery:
      type: object
      properties:
        blocked: {type: boolean}
        applied: {type: boolean}
        scope: {type: string, enum: [blocked, all], description: "With blocked, it only finishes what an earlier recovery or an import left blocked."}
        counters: {type: array, items: {$ref: "#/components/schemas/RecoveredCounter"}}
        refused: {type: array, items: {$ref: "#/components/schemas/RefusedCounter"}, description: These stay blocked.}
        more_counters: {type: integer, description: "Scopes that the list leaves out, after 1,000 entries."}
        more_refused: {type: integer}
        warnings: *strings
    RefusedCounter:
      type: object
      properties:
        kind: {type: string, enum: [sequence, scope, pool]}
        name: {type: string}
        stored: *number
        margin: *number
        left: *number
        per_hour: *number
        last_taken: {$ref: "#/components/schemas/Time"}
    RecoveredCounter:
      type: object
      properties:
        kind: {type: string, enum: [sequence, scope, pool]}
        name: {type: string}
        stored: *number
        margin: *number
        allowance: *number
        next: *number
