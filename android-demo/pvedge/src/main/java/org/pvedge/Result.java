package org.pvedge;

import java.util.List;
import org.pvedge.errors.PhotoException;

/** One photo's verdict, and its tablets in reading order. */
public record Result(Decision decision, List<Tablet> tablets) {
    /** The result for a photo that could not be judged. */
    public static Result retake(PhotoException refusal) {
        return new Result(Decision.retake(refusal.problem()), List.of());
    }

    public Verdict verdict() {
        return decision.verdict();
    }

    /** That of the first tablet with the photo's verdict, or the photo's own. Null if it is normal. */
    public Cause cause() {
        return decision.cause();
    }
}
