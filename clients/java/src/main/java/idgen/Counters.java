package idgen;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Keeps a sequence or pool that waits for the store from holding up another, or its own later calls. */
final class Counters {
    static final int LINKS = 16;
    private static final int MAX_FAILING = 1024;

    private final List<Use> uses = new ArrayList<>();
    /** The counters for which a call has waited out STORE, and that have had no other reply since. */
    private final Set<String> failing = new HashSet<>();

    /** Gives a call the link that its counter is using, or else the first of those with the fewest calls. */
    synchronized Use join(String counter) {
        int[] calls = new int[LINKS];
        for (Use use : uses) {
            if (use.counter.equals(counter)) {
                return add(counter, use.link);
            }
            calls[use.link]++;
        }
        int idlest = 0;
        for (int link = 1; link < LINKS; link++) {
            idlest = calls[link] < calls[idlest] ? link : idlest;
        }
        return add(counter, idlest);
    }

    synchronized void leave(Use use) {
        uses.removeIf(other -> other == use);
    }

    synchronized boolean isFailing(Use use) {
        return failing.contains(use.counter);
    }

    synchronized void setFailing(Use use, boolean isFailing) {
        failing.remove(use.counter);
        if (isFailing) {
            if (failing.size() == MAX_FAILING) {
                failing.clear();
            }
            failing.add(use.counter);
        }
    }

    private Use add(String counter, int link) {
        Use use = new Use(counter, link);
        uses.add(use);
        return use;
    }

    /** One call's use of the link with this index. */
    record Use(String counter, int link) {
    }
}
