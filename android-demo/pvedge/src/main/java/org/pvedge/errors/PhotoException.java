package org.pvedge.errors;

import java.io.IOException;
import org.pvedge.Cause;
import org.pvedge.Problem;

/** This photo cannot be judged. The message names the cause and the cure. */
public final class PhotoException extends Exception {
    private static final long serialVersionUID = 1;

    private final Cause retakeCause;

    public PhotoException(String message) {
        this(message, Cause.UNREADABLE);
    }

    public PhotoException(String message, Cause retakeCause) {
        super(message);
        this.retakeCause = retakeCause;
    }

    /** The cause and the reason of the retake that this photo gets. */
    public Problem problem() {
        return new Problem(retakeCause, getMessage());
    }

    public static PhotoException damaged(String cause) {
        return new PhotoException("the photo is damaged (" + cause + "): copy or take it again");
    }

    public static PhotoException unreadable(IOException cause) {
        return new PhotoException("cannot open the file (" + cause.getMessage() + "): choose it again");
    }

    public static PhotoException outOfMemory() {
        return new PhotoException(
                "there is too little memory for this photo: close other apps, or use a lower resolution");
    }
}
