import android.content.Context;
import android.graphics.Bitmap;
import java.io.File;
import org.pvedge.Inspector;
import org.pvedge.Result;
import org.pvedge.errors.ModelException;
import org.pvedge.imaging.Photo;
import org.pvedge.imaging.PhotoDecoder;
import org.pvedge.model.Model;

/** Every call that the first release's manual showed. Users' programs make them, so this file never changes. */
class FirstProgram {
    static String describe(Context context, File model, File photo, Bitmap frame) throws ModelException {
        try (Inspector inspector = new Inspector(Model.load(model))) {
            Result result = inspector.inspect(photo, new PhotoDecoder(context));
            String reason = result.decision().reason();
            return result.verdict() + " " + reason + inspector.inspect(new Photo(frame));
        }
    }
}
