import idgen.Client;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;

/**
 * Measures one thread that calls {@code next}, either flat out or at intervals beside {@link UUID#randomUUID}.
 * daemon/test/conformance/README.md defines its arguments and output.
 */
final class Bench {
    private static final int CALLS_PER_CLOCK_READ = 4096;
    private static final double WARM_UP_SECONDS = 1;
    /** Keeps the compiler from dropping the calls that fill it. */
    private static UUID latestUuid;

    private Bench() {
    }

    public static void main(String[] args) {
        try (Client client = new Client()) {
            if (args.length == 1) {
                perSecond(client, WARM_UP_SECONDS);
                System.out.println("{\"per_second\":" + perSecond(client, Double.parseDouble(args[0])) + "}");
            } else if (args.length == 5 && "paced".equals(args[0])) {
                System.out.println(paced(client, Double.parseDouble(args[1]), Double.parseDouble(args[2]),
                        Double.parseDouble(args[3]), Integer.parseInt(args[4])));
            } else {
                throw new IllegalArgumentException("give SECONDS, or paced WARM_SECONDS SECONDS INTERVAL_MS BURST");
            }
        }
    }

    private static String paced(Client client, double warmSeconds, double seconds, double intervalMillis, int burst) {
        List<Double> idSamples = new ArrayList<>();
        List<Double> uuidSamples = new ArrayList<>();
        long halfNanos = (long) (intervalMillis * 1e6 / 2);
        long last = 0;
        long start = System.nanoTime();
        while (idSamples.isEmpty() || secondsSince(start) < warmSeconds + seconds) {
            boolean isWarm = secondsSince(start) >= warmSeconds;
            LockSupport.parkNanos(halfNanos);
            long before = System.nanoTime();
            last = draw(client, burst, last);
            long idNanos = System.nanoTime() - before;

            LockSupport.parkNanos(halfNanos);
            before = System.nanoTime();
            drawUuids(burst);
            long uuidNanos = System.nanoTime() - before;
            if (isWarm) {
                idSamples.add((double) idNanos / burst);
                uuidSamples.add((double) uuidNanos / burst);
            }
        }
        return "{" + summary("idgen", idSamples) + "," + summary("uuid", uuidSamples) + "}";
    }

    private static String summary(String name, List<Double> samples) {
        samples.sort(null);
        long median = Math.round(samples.get(samples.size() / 2));
        long mean = Math.round(samples.stream().mapToDouble(Double::doubleValue).average().orElseThrow());
        return "\"" + name + "_median_ns\":" + median + ",\"" + name + "_mean_ns\":" + mean;
    }

    private static double secondsSince(long startNanos) {
        return (System.nanoTime() - startNanos) / 1e9;
    }

    private static void drawUuids(int count) {
        for (int i = 0; i < count; i++) {
            latestUuid = UUID.randomUUID();
        }
    }

    private static long perSecond(Client client, double seconds) {
        long last = client.next();
        long start = System.nanoTime();
        long calls = 0;
        double elapsed;
        do {
            last = draw(client, CALLS_PER_CLOCK_READ, last);
            calls += CALLS_PER_CLOCK_READ;
            elapsed = secondsSince(start);
        } while (elapsed < seconds);
        return (long) (calls / elapsed);
    }

    private static long draw(Client client, int count, long floor) {
        long last = floor;
        for (int i = 0; i < count; i++) {
            long id = client.next();
            if (Long.compareUnsigned(id, last) <= 0) {
                throw new AssertionError(id + " came after " + last);
            }
            last = id;
        }
        return last;
    }
}
