import com.aventrix.jnanoid.jnanoid.NanoIdUtils;
import com.fasterxml.uuid.Generators;
import com.fasterxml.uuid.NoArgGenerator;
import idgen.Client;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.locks.LockSupport;
import org.bson.types.ObjectId;

/**
 * Measures one thread that calls the client, either flat out or at intervals beside another library.
 * daemon/test/conformance/README.md defines its arguments and output.
 */
final class Bench {
    private static final int CALLS_PER_CLOCK_READ = 4096;
    private static final double WARM_UP_SECONDS = 1;
    /** These keep the compiler from dropping the calls that fill them. */
    private static Object latest;
    private static long latestId;

    private Bench() {
    }

    public static void main(String[] args) {
        try (Client client = new Client()) {
            if (args.length == 1) {
                perSecond(client, WARM_UP_SECONDS);
                System.out.println("{\"per_second\":" + perSecond(client, Double.parseDouble(args[0])) + "}");
            } else if ((args.length == 5 || args.length == 6) && "paced".equals(args[0])) {
                System.out.println(paced(work(client, args.length == 6 ? args[5] : "id"), Double.parseDouble(args[1]),
                        Double.parseDouble(args[2]), Double.parseDouble(args[3]), Integer.parseInt(args[4])));
            } else {
                throw new IllegalArgumentException(
                        "give SECONDS, or paced WARM_SECONDS SECONDS INTERVAL_MS BURST [WORK]");
            }
        }
    }

    private static Work work(Client client, String name) {
        NoArgGenerator version1 = Generators.timeBasedGenerator(); // several times as fast as versions 4 and 7
        NoArgGenerator version7 = Generators.timeBasedEpochGenerator();
        return switch (name) {
            case "id" -> new Work(() -> drawId(client), () -> latest = version1.generate());
            case "uuid4" -> new Work(() -> latest = client.uuid4(), () -> latest = UUID.randomUUID());
            case "uuid7" -> new Work(() -> latest = client.uuid7(), () -> latest = version7.generate());
            case "objectid" -> new Work(() -> latest = client.objectId(), () -> latest = new ObjectId().toHexString());
            case "token" -> new Work(() -> latest = client.token(), () -> latest = NanoIdUtils.randomNanoId(
                    NanoIdUtils.DEFAULT_NUMBER_GENERATOR, NanoIdUtils.DEFAULT_ALPHABET, 32));
            default -> throw new IllegalArgumentException("WORK is id, uuid4, uuid7, objectid or token");
        };
    }

    private static String paced(Work work, double warmSeconds, double seconds, double intervalMillis, int burst) {
        List<Double> ownSamples = new ArrayList<>();
        List<Double> peerSamples = new ArrayList<>();
        long halfNanos = (long) (intervalMillis * 1e6 / 2);
        long start = System.nanoTime();
        while (ownSamples.isEmpty() || secondsSince(start) < warmSeconds + seconds) {
            boolean isWarm = secondsSince(start) >= warmSeconds;
            double own = sample(work.own, halfNanos, burst);
            double peer = sample(work.peer, halfNanos, burst);
            if (isWarm) {
                ownSamples.add(own);
                peerSamples.add(peer);
            }
        }
        return "{" + summary("idgen", ownSamples) + "," + summary("uuid", peerSamples) + "}";
    }

    private static double sample(Runnable call, long sleepNanos, int burst) {
        LockSupport.parkNanos(sleepNanos);
        long before = System.nanoTime();
        for (int i = 0; i < burst; i++) {
            call.run();
        }
        return (double) (System.nanoTime() - before) / burst;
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

    private static long perSecond(Client client, double seconds) {
        long start = System.nanoTime();
        long calls = 0;
        double elapsed;
        do {
            for (int i = 0; i < CALLS_PER_CLOCK_READ; i++) {
                drawId(client);
            }
            calls += CALLS_PER_CLOCK_READ;
            elapsed = secondsSince(start);
        } while (elapsed < seconds);
        return (long) (calls / elapsed);
    }

    private static void drawId(Client client) {
        long id = client.next();
        if (id + Long.MIN_VALUE <= latestId + Long.MIN_VALUE) { // which compares them unsigned, with no call to time
            throw new AssertionError(id + " came after " + latestId);
        }
        latestId = id;
    }

    private record Work(Runnable own, Runnable peer) {
    }
}
