package idgen;

import java.nio.ByteBuffer;

/** What a request asks for. */
enum Op {
    INFO(1), IDS(2), SHARD_IDS(3), SEQUENCE(4), KEYS(5), LANE(10);

    static final byte MAGIC = (byte) 0xD1;
    static final byte[] NO_BODY = {};
    static final int HEADER_BYTES = 8;
    static final int MAX_COUNT = 65_536;
    private static final int MAX_BODY_BYTES = 1024;

    private final byte code;

    Op(int code) {
        this.code = (byte) code;
    }

    ByteBuffer encode(int count, byte[] body) {
        if (body.length > MAX_BODY_BYTES) {
            throw new IllegalArgumentException("the name is too long: use at most 64 characters");
        }
        return ByteBuffer.allocate(HEADER_BYTES + body.length)
                .put(MAGIC).put(code).putShort((short) body.length).putInt(count).put(body).flip();
    }
}
