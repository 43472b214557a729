import idgen.Client;

/** Measures one thread that calls {@code next} once per ID. Its argument is the number of seconds. */
final class Bench {
    private static final int CALLS_PER_CLOCK_READ = 4096;
    private static final double WARM_UP_SECONDS = 1;

    private Bench() {
    }

    public static void main(String[] args) {
        try (Client client = new Client()) {
            perSecond(client, WARM_UP_SECONDS);
            System.out.println("{\"per_second\":" + perSecond(client, Double.parseDouble(args[0])) + "}");
        }
    }

    private static long perSecond(Client client, double seconds) {
        long last = client.next();
        long start = System.nanoTime();
        long calls = 0;
        double elapsed;
        do {
            last = draw(client, last);
            calls += CALLS_PER_CLOCK_READ;
            elapsed = (System.nanoTime() - start) / 1e9;
        } while (elapsed < seconds);
        return (long) (calls / elapsed);
    }

    private static long draw(Client client, long floor) {
        long last = floor;
        for (int i = 0; i < CALLS_PER_CLOCK_READ; i++) {
            long id = client.next();
            if (Long.compareUnsigned(id, last) <= 0) {
                throw new AssertionError(id + " came after " + last);
            }
            last = id;
        }
        return last;
    }
}
