package org.pvedge.app.work;

import java.util.Arrays;
import java.util.EnumMap;
import java.util.Map;
import org.pvedge.errors.ModelException;
import org.pvedge.imaging.Picture;
import org.pvedge.model.Model;
import org.pvedge.runtime.Provider;
import org.pvedge.runtime.Scorer;

/** One run of the PharmaVision paper's latency protocol, on every provider that passes the model's self-test. */
public final class Benchmark {
    public static final int WARMUP = 50;
    public static final int RUNS = 500;

    private static final int TURN = 50;

    private volatile boolean stopped;
    private volatile int passesDone;
    private volatile int passesDue = 1;

    /** Each provider is in one of the two maps. */
    public record Timings(Map<Provider, Latency> latencies, Map<Provider, String> failures) {}

    private record TimedProvider(Scorer scorer, double[] samplesMs) {}

    /** Any thread may ask. */
    public int percentDone() {
        return 100 * passesDone / passesDue;
    }

    void stop() {
        stopped = true;
    }

    /** Null if it was stopped. */
    Timings run(Model model) throws ModelException {
        Timings timings = new Timings(new EnumMap<>(Provider.class), new EnumMap<>(Provider.class));
        Map<Provider, TimedProvider> candidates = new EnumMap<>(Provider.class);
        try {
            for (Provider provider : Provider.values()) {
                try {
                    candidates.put(provider, new TimedProvider(Scorer.open(model, provider), new double[WARMUP + RUNS]));
                    passesDue = candidates.size() * (WARMUP + RUNS);
                } catch (ModelException error) {
                    timings.failures.put(provider, error.getMessage());
                }
            }
            for (int first = 0; first < WARMUP + RUNS; first += TURN) {
                for (TimedProvider candidate : candidates.values()) {
                    takeTurn(candidate, first, model.selfTest().get(0).crop());
                }
            }
        } finally {
            candidates.values().forEach(candidate -> candidate.scorer.close());
        }
        candidates.forEach((provider, candidate) -> timings.latencies.put(
                provider, Latency.of(Arrays.copyOfRange(candidate.samplesMs, WARMUP, WARMUP + RUNS))));
        return stopped ? null : timings;
    }

    private void takeTurn(TimedProvider candidate, int first, Picture crop) throws ModelException {
        for (int pass = first; pass < Math.min(first + TURN, WARMUP + RUNS) && !stopped; pass++) {
            long started = System.nanoTime();
            candidate.scorer.run(crop);
            candidate.samplesMs[pass] = (System.nanoTime() - started) / 1e6;
            passesDone++;
        }
    }
}
