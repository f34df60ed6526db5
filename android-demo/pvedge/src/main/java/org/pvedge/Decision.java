package org.pvedge;

import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A verdict, and why.
 *
 * @param cause null only for {@link Verdict#NORMAL}
 * @param reason empty only for {@link Verdict#NORMAL}
 */
public record Decision(Verdict verdict, Cause cause, String reason) {
    public static final Decision NORMAL = new Decision(Verdict.NORMAL, null, "");

    private static final Problem NO_TABLET =
            new Problem(Cause.NO_TABLET, "no tablet found: put it on a plain surface, in view and in focus");

    public Decision(Verdict verdict, Problem problem) {
        this(verdict, problem.cause(), problem.reason());
    }

    public static Decision retake(Problem problem) {
        return new Decision(Verdict.RETAKE, problem);
    }

    /** The worst of its tablets' decisions, as {@code pvedge/inspector.py} words it. */
    static Decision onPhoto(List<Decision> tablets) {
        if (tablets.isEmpty()) {
            return retake(NO_TABLET);
        }
        List<Verdict> verdicts = tablets.stream().map(Decision::verdict).collect(Collectors.toList());
        Verdict worst = Collections.min(verdicts);
        int index = verdicts.indexOf(worst);
        Decision first = tablets.get(index);
        if (worst == Verdict.NORMAL || tablets.size() == 1) {
            return first;
        }
        String which = Collections.frequency(verdicts, worst) + " of " + tablets.size() + " tablets; #" + (index + 1);
        return new Decision(worst, first.cause, which + ": " + first.reason);
    }
}
