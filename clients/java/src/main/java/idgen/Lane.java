package idgen;

import java.nio.ByteBuffer;

/** A few IDs in each of the coming ticks, which the daemon has set aside for one client. */
record Lane(long first, long stride, long startMillis, long endMillis, long step, long tickMillis, long renewMillis,
        int width, int mask) {
    static final int REPLY_BYTES = 56;
    /** No lane gives this ID, since each of its IDs is above another. */
    static final long NO_ID = 0;
    /** A lane that has always been over. */
    static final Lane NONE = new Lane(0, 0, 0, 0, 1, 1, 0, 0, 0);
    private static final long REPLY_HEADER = 0xD100_0000_0000_0030L;

    /** Reads a whole reply, header and all. Returns {@link #NONE} if it is not a lane. */
    static Lane parse(ByteBuffer reply) {
        if (reply.remaining() != REPLY_BYTES || reply.getLong() != REPLY_HEADER) {
            return NONE;
        }
        Lane lane = new Lane(reply.getLong(), reply.getLong(), reply.getLong(), reply.getLong(),
                Integer.toUnsignedLong(reply.getInt()), Integer.toUnsignedLong(reply.getInt()),
                Integer.toUnsignedLong(reply.getInt()), reply.getChar(), reply.getChar());
        return lane.stride != 0 && lane.step > 0 && lane.tickMillis > 0 && lane.startMillis >= 0 ? lane : NONE;
    }

    /**
     * Returns the lane's lowest ID above {@code last} in the present tick or those of the last {@code backMillis}, or
     * {@link #NO_ID}.
     */
    long id(long nowMillis, long last, long backMillis) {
        if (nowMillis < startMillis || nowMillis >= endMillis) {
            return NO_ID;
        }
        long newest = (nowMillis - startMillis) / tickMillis;
        long tick = newest;
        // Going back ends at the tick that holds last, since every earlier one is below it.
        while (tick > 0 && newest - tick + 1 < backMillis / tickMillis && Runs.above(first + tick * stride, last)) {
            tick--;
        }
        for (; tick <= newest; tick++) {
            int hash = (int) (startMillis + tick * tickMillis);
            hash = (hash ^ hash >>> 16) * 0x9E3779B1;
            hash = (hash ^ hash >>> 15) * 0x85EBCA6B;
            long low = first + tick * stride + (hash >>> 22 & mask) * step;
            if (width > 0 && Runs.above(low, last)) {
                return low;
            }
            long highestUsed = Long.divideUnsigned(last - low, step);
            long id = low + (highestUsed + 1) * step;
            if (highestUsed >= 0 && highestUsed < width - 1 && Runs.above(id, last)) {
                return id;
            }
        }
        return NO_ID;
    }
}
