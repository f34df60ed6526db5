package org.pvedge.judging;

import static org.pvedge.Figures.fixed;

import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.pvedge.Cause;
import org.pvedge.Decision;
import org.pvedge.Heat;
import org.pvedge.Problem;
import org.pvedge.Verdict;
import org.pvedge.locating.Detection;
import org.pvedge.locating.Measures;
import org.pvedge.locating.Neighbours;
import org.pvedge.locating.Quality;
import org.pvedge.model.Manifest;
import org.pvedge.model.OperatingRange;
import org.pvedge.model.Thresholds;

/**
 * The order in which a tablet earns normal: a sound picture, within the range, and like the good ones. As in
 * {@code pvedge/results/judging/rules.py}.
 *
 * @param range null for a model that decides by its scores alone
 */
public record Rules(Manifest manifest, OperatingRange range) {
    private static final Problem NOT_FINITE =
            new Problem(Cause.FAULT, "the model gave no finite score: take the photo again");
    private static final Problem CUT_BY_AREA =
            new Problem(Cause.CUT, "cut by the area's edge: bring the whole tablet into the area");
    private static final Set<String> GENERAL_LABELS = Set.of("normal", "defective");

    /** The decision on each tablet of one photo. */
    public List<Decision> decide(List<Scored> tablets) {
        boolean rightFormat = tablets.stream().anyMatch(this::showsFormat);
        // On a rig, each tablet is held to the taught size instead.
        Map<Scored, Problem> sizes =
                range == null || manifest.rig() != null ? Map.of() : sizeProblems(tablets, rightFormat);
        List<Decision> decisions = new ArrayList<>();
        for (Scored tablet : tablets) {
            decisions.add(decideOne(tablet, Optional.ofNullable(sizes.get(tablet)), rightFormat));
        }
        return decisions;
    }

    private Map<Scored, Problem> sizeProblems(List<Scored> tablets, boolean rightFormat) {
        List<Scored> whole = tablets.stream()
                .filter(tablet -> !unusable(tablet, rightFormat).isPresent())
                .filter(tablet -> !foreign(tablet).isPresent())
                .collect(Collectors.toList());
        List<Detection> detections = whole.stream().map(Scored::detection).collect(Collectors.toList());
        Map<Scored, Problem> problems = new IdentityHashMap<>();
        for (int i = 0; i < whole.size(); i++) {
            Scored tablet = whole.get(i);
            Neighbours.sizeProblem(detections, i, range.sizeTolerance()).ifPresent(size -> problems.put(tablet, size));
        }
        return problems;
    }

    /** {@code size} and {@code rightFormat} are what the other tablets of the photo show. */
    private Decision decideOne(Scored tablet, Optional<Problem> size, boolean rightFormat) {
        Optional<Problem> unusable = unusable(tablet, rightFormat);
        if (unusable.isPresent()) {
            return Decision.retake(unusable.get());
        }
        Measures measures = tablet.measures();
        boolean sure = tablet.score() >= manifest.thresholds().defective();
        // These put a tablet outside the range too, and no retake would cure them.
        Optional<Problem> unlike = withRange(
                range -> either(TabletChecks.rigProblem(measures, range), TabletChecks.colourProblem(measures, range)));
        Optional<Problem> problem = either(either(foreign(tablet), size), unlike);
        if (!problem.isPresent()) {
            problem = byScores(tablet, sure);
            // So can a large defect, by its colour. The table then shows that the light is as it was.
            boolean flagged = problem.isPresent();
            Optional<Problem> outside = withRange(range ->
                    PictureChecks.rangeProblem(measures, range, !(flagged && TabletChecks.sameTable(measures, range))));
            if (outside.isPresent()) {
                return Decision.retake(outside.get());
            }
        }
        if (problem.isPresent()) {
            return new Decision(sure ? Verdict.DEFECTIVE : Verdict.REVIEW, problem.get());
        }
        // Another tablet may change the cause that is given, but never lets this one pass.
        Optional<Problem> wrong = withRange(range -> PictureChecks.formatProblem(measures, range));
        return wrong.isPresent() ? Decision.retake(wrong.get()) : Decision.NORMAL;
    }

    private boolean showsFormat(Scored tablet) {
        if (range == null || isUnclear(tablet) || foreign(tablet).isPresent()) {
            return false;
        }
        return PictureChecks.showsFormat(tablet.measures(), range);
    }

    private boolean isUnclear(Scored tablet) {
        return !(tablet.detection().confidence() >= manifest.limits().minConfidence());
    }

    private Optional<Problem> unusable(Scored tablet, boolean rightFormat) {
        Optional<Problem> problem = Quality.pictureProblem(tablet.detection(), manifest.limits())
                .map(found -> found.cause() == Cause.CUT && inArea() ? CUT_BY_AREA : found);
        // A black or a white frame has no colour either, and a mono one can mislead the locator.
        boolean excused = rightFormat || (problem.isPresent() && problem.get().cause() == Cause.LIGHT);
        // The colour of something unclear may be the table's, and says nothing of the channels' order.
        if (range != null && !excused && (tablet.measures().isMono() || !isUnclear(tablet))) {
            problem = either(withRange(range -> PictureChecks.formatProblem(tablet.measures(), range)), problem);
        }
        boolean finite = Double.isFinite(tablet.score())
                && (tablet.anomaly() == null || Double.isFinite(tablet.anomaly().score()))
                && tablet.measures().byName().values().stream().allMatch(Double::isFinite);
        return finite ? problem : either(problem, Optional.of(NOT_FINITE));
    }

    private boolean inArea() {
        return manifest.rig() != null && (manifest.rig().area() != null || manifest.rig().region() != null);
    }

    private Optional<Problem> foreign(Scored tablet) {
        if (!(tablet.detection().fragment() <= manifest.limits().maxFragment())) {
            return Optional.of(TabletChecks.FRAGMENT);
        }
        return withRange(range -> TabletChecks.shapeProblem(tablet.measures(), range));
    }

    private Optional<Problem> byScores(Scored tablet, boolean sure) {
        Thresholds thresholds = manifest.thresholds();
        Scored.Anomaly anomaly = tablet.anomaly();
        Optional<Problem> whole = Optional.empty();
        Heat blamed = null;
        String figures = "";
        if (anomaly != null && anomaly.score() >= manifest.detector().threshold()) {
            double limit = manifest.detector().threshold();
            whole = TabletChecks.anomalyProblem(anomaly.score(), anomaly.heat(), limit, tablet.measures(), range);
            blamed = anomaly.heat();
            figures = figures("anomaly score", anomaly.score(), limit);
        }
        if (tablet.score() >= thresholds.review() && !whole.isPresent()) {
            if (manifest.kind() == Manifest.Kind.TAUGHT) {
                whole = TabletChecks.anomalyProblem(
                        tablet.score(), tablet.heat(), thresholds.review(), tablet.measures(), range);
            }
            blamed = tablet.heat();
            figures = figures("score", tablet.score(), sure ? thresholds.defective() : thresholds.review());
        }
        if (blamed == null) {
            return Optional.empty();
        }
        if (whole.isPresent()) {
            return Optional.of(new Problem(whole.get().cause(), whole.get().reason() + figures));
        }
        // A network that does not say where it looked has a heat map of one cell.
        boolean known = tablet.heat().values().length > 1 || tablet.score() < thresholds.review();
        String place = known ? " " + TabletChecks.placeOf(blamed.hottestPoint(), tablet.detection().outline()) : "";
        String damage = sure ? "damage" : "possible damage";
        return Optional.of(new Problem(Cause.DAMAGE, damage + place + kind(tablet) + figures));
    }

    /** A classifier's likeliest kind of defect, where it learnt kinds and itself sees one. */
    private String kind(Scored tablet) {
        float[] probabilities = tablet.probabilities();
        if (probabilities.length < 2 || tablet.score() < manifest.thresholds().review()) {
            return "";
        }
        int likeliest = 1;
        for (int i = 2; i < probabilities.length; i++) {
            likeliest = probabilities[i] > probabilities[likeliest] ? i : likeliest;
        }
        String label = manifest.labels().get(likeliest);
        return GENERAL_LABELS.contains(label) ? "" : ": " + label;
    }

    /** Without an operating range, a check that needs one finds nothing. */
    private Optional<Problem> withRange(Function<OperatingRange, Optional<Problem>> check) {
        return Optional.ofNullable(range).flatMap(check);
    }

    private static Optional<Problem> either(Optional<Problem> first, Optional<Problem> second) {
        return first.isPresent() ? first : second;
    }

    private static String figures(String name, double score, double limit) {
        return " (" + name + " " + fixed(score, 2) + ", limit " + fixed(limit, 2) + ")";
    }
}
