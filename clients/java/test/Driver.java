import static java.nio.charset.StandardCharsets.UTF_8;

import idgen.Bounds;
import idgen.Client;
import idgen.Decoded;
import idgen.IdgenException;
import idgen.Layout;
import idgen.testing.Fake;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs the commands of the conformance suite, which daemon/test/conformance/README.md defines. */
final class Driver {
    private static final Duration WARM_UP = Duration.ofMinutes(1);

    private volatile long clockOffsetMillis;
    private volatile Client client = builder().build();

    public static void main(String[] args) throws IOException {
        // On a busy machine, loading the classes of a round trip can outlast a scenario's short deadline.
        try (Fake fake = new Fake(); Client client = Client.builder().socket(fake.socket()).timeout(WARM_UP).build()) {
            client.next();
        }
        Driver driver = new Driver();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        PrintStream out = new PrintStream(System.out, true, UTF_8);
        for (String line = in.readLine(); line != null; line = in.readLine()) {
            out.println(driver.answer(List.of(line.split(" ", -1))).replaceAll("[\r\n]", " "));
        }
        driver.client.close();
    }

    private String answer(List<String> command) {
        try {
            return Stream.concat(Stream.of("ok"), run(command).stream()).collect(Collectors.joining(" "));
        } catch (IdgenException e) {
            boolean unknown = e.code() == IdgenException.Code.UNKNOWN;
            return "error " + (unknown ? "STATUS_" + e.status().getAsInt() : e.code()) + " " + e.getMessage();
        } catch (IllegalArgumentException e) {
            return "error ARGUMENT " + e.getMessage();
        }
    }

    private List<String> run(List<String> words) {
        String first = words.size() > 1 ? words.get(1) : "";
        return switch (words.get(0)) {
            case "open" -> open(words);
            case "clock" -> {
                clockOffsetMillis = Long.parseLong(first);
                yield List.of();
            }
            case "next" -> numbers(client.next());
            case "after" -> numbers(client.after(Long.parseUnsignedLong(first)));
            case "take" -> numbers(client.take(integer(words, 1)));
            case "shard" -> numbers(client.shardIds(Long.parseLong(first), integer(words, 2)));
            case "sequence" -> numbers(client.sequence(first, integer(words, 2)));
            case "scoped" -> numbers(client.scopedSequence(first, words.get(2), integer(words, 3)));
            case "keys" -> client.keys(first, integer(words, 2)).stream()
                    .map(key -> key.text() + "@" + key.expires().map(Instant::toEpochMilli).orElse(0L)).toList();
            case "uuid4" -> client.uuid4(integer(words, 1)).stream().map(Object::toString).toList();
            case "uuid7" -> client.uuid7(integer(words, 1)).stream().map(Object::toString).toList();
            case "objectid" -> client.objectIds(integer(words, 1));
            case "tokens" -> "-".equals(words.get(3))
                    ? client.tokens(integer(words, 1), integer(words, 2))
                    : client.tokens(integer(words, 1), integer(words, 2), words.get(3));
            case "info" -> List.of(pairs(client.info().values(), "\t"));
            case "decode" -> parts(client.decode(Long.parseUnsignedLong(first)));
            case "bounds" -> use(client.layout(), words);
            case "layout" -> use(layout(words), words.subList(5, words.size()));
            case "repeat" -> repeat(integer(words, 1), words.subList(2, words.size()));
            case "parallel" -> parallel(integer(words, 1), words.subList(2, words.size()));
            case "background" -> {
                start(words.subList(1, words.size()));
                yield List.of();
            }
            default -> throw new UnsupportedOperationException(words.get(0));
        };
    }

    /** Starts a client that reads this driver's wall clock, a setting that is not public. */
    private Client.Builder builder() {
        LongSupplier wallMillis = () -> System.currentTimeMillis() + clockOffsetMillis;
        try {
            Method wallClock = Client.Builder.class.getDeclaredMethod("wallClock", LongSupplier.class);
            wallClock.setAccessible(true);
            return (Client.Builder) wallClock.invoke(Client.builder(), wallMillis);
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
    }

    private List<String> open(List<String> words) {
        Client.Builder builder = builder()
                .timeout(Duration.ofMillis(Long.parseLong(words.get(1))))
                .maxAge(Duration.ofMillis(Long.parseLong(words.get(2))));
        if (words.size() > 3) {
            builder.socket(Path.of(words.get(3)));
        }
        client.close();
        client = builder.build();
        return List.of();
    }

    private static Layout layout(List<String> words) {
        Layout layout = Layout.parse(words.get(1).replace('_', ' ')).withUnsigned(Boolean.parseBoolean(words.get(4)));
        if (!"-".equals(words.get(2))) {
            layout = layout.withEpoch(time(words.get(2)));
        }
        return "-".equals(words.get(3)) ? layout : layout.withTick(Duration.ofMillis(integer(words, 3)));
    }

    private static List<String> use(Layout layout, List<String> command) {
        if ("decode".equals(command.get(0))) {
            return parts(layout.decode(Long.parseUnsignedLong(command.get(1))));
        }
        Bounds bounds = layout.bounds(time(command.get(1)), time(command.get(2)));
        return numbers(bounds.lowest(), bounds.highest());
    }

    private static Instant time(String unixMillis) {
        return Instant.ofEpochMilli(Long.parseLong(unixMillis));
    }

    private static List<String> parts(Decoded decoded) {
        return List.of(Long.toString(decoded.time().toEpochMilli()), pairs(decoded.fields(), " "));
    }

    private List<String> repeat(int times, List<String> command) {
        List<String> values = new ArrayList<>();
        for (int i = 0; i < times; i++) {
            values.addAll(run(command));
        }
        return values;
    }

    private List<String> parallel(int threads, List<String> command) {
        List<CompletableFuture<List<String>>> results = Stream.generate(() -> start(command)).limit(threads).toList();
        try {
            CompletableFuture.allOf(results.toArray(CompletableFuture<?>[]::new)).join();
        } catch (CompletionException e) {
            throw (RuntimeException) e.getCause();
        }
        return List.of(results.stream().map(done -> String.join(" ", done.join())).collect(Collectors.joining(" / ")));
    }

    private CompletableFuture<List<String>> start(List<String> command) {
        return CompletableFuture.supplyAsync(() -> run(command), task -> {
            Thread thread = new Thread(task);
            thread.setDaemon(true);
            thread.start();
        });
    }

    private static int integer(List<String> words, int index) {
        return Integer.parseInt(words.get(index));
    }

    private static List<String> numbers(long... values) {
        return Arrays.stream(values).mapToObj(Long::toUnsignedString).toList();
    }

    private static String pairs(Map<String, ?> values, String separator) {
        return values.entrySet().stream().map(Object::toString).collect(Collectors.joining(separator));
    }
}
