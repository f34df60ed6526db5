package org.pvedge.imaging;

import android.app.ActivityManager;
import android.content.Context;
import android.graphics.Bitmap;
import android.graphics.ColorSpace;
import android.graphics.ImageDecoder;
import java.io.File;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.Set;
import org.pvedge.errors.PhotoException;
import org.pvedge.imaging.heif.HeifCheck;
import org.pvedge.imaging.jpeg.JpegCheck;

/** Decodes a photo whole, upright and in sRGB, or refuses it. It never scales one down, which would hide specks. */
public final class PhotoDecoder {
    public static final long MAX_FILE_BYTES = 1_500_000_000;

    private static final long MAX_PIXELS = 270_000_000;
    private static final int MAX_SIDE_PX = 65_535;
    /** Four for the bitmap, and four for the copy from which Android turns it upright. */
    private static final int PEAK_BYTES_PER_PIXEL = 8;
    /** Up to here Android makes room by itself, however little is free at the moment. */
    private static final long MODEST_BYTES = 128L << 20;

    /** {@code ColorSpace.Named.BT2020_HLG} and {@code BT2020_PQ}, which have those names from Android 14 on. */
    private static final Set<Integer> HDR_COLOUR_SPACES = Set.of(16, 17);

    private final ActivityManager system;

    /** Carries a refusal out of a listener that may not throw one. */
    private static final class Refusal extends RuntimeException {
        private static final long serialVersionUID = 1;

        Refusal(PhotoException cause) {
            super(cause);
        }
    }

    public PhotoDecoder(Context context) {
        system = context.getSystemService(ActivityManager.class);
    }

    /** The caller owns the bitmap, and should recycle it. */
    public Bitmap decode(File file) throws PhotoException {
        try (FileChannel channel = FileChannel.open(file.toPath())) {
            if (channel.size() > MAX_FILE_BYTES) {
                throw new PhotoException("the file is past the limit of 1.5 GB: save it as JPEG or PNG");
            }
            return decode(channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size()));
        } catch (IOException error) {
            throw PhotoException.unreadable(error);
        }
    }

    /** As {@link #decode(File)}, for the bytes of a file. */
    public Bitmap decode(ByteBuffer encoded) throws PhotoException {
        try {
            // With no listener for partial images, ImageDecoder throws where BitmapFactory would fill in grey.
            return ImageDecoder.decodeBitmap(ImageDecoder.createSource(encoded.slice()), (decoder, info, source) -> {
                try {
                    check(info, encoded.slice());
                } catch (PhotoException error) {
                    throw new Refusal(error);
                }
                decoder.setAllocator(ImageDecoder.ALLOCATOR_SOFTWARE);
                decoder.setTargetColorSpace(ColorSpace.get(ColorSpace.Named.SRGB));
            });
        } catch (Refusal refusal) {
            throw (PhotoException) refusal.getCause();
        } catch (IOException error) {
            throw new PhotoException(
                    "the photo is damaged, or of a kind that this device cannot read: copy it again, or save it as"
                            + " JPEG");
        } catch (OutOfMemoryError error) {
            throw PhotoException.outOfMemory();
        }
    }

    private void check(ImageDecoder.ImageInfo info, ByteBuffer encoded) throws PhotoException {
        if (info.getColorSpace() != null
                && HDR_COLOUR_SPACES.contains(info.getColorSpace().getId())) {
            throw new PhotoException("PQ and HLG photos are not supported: turn HDR off in the camera");
        }
        checkSize(info.getSize().getWidth(), info.getSize().getHeight());
        Pages.checkOne(info.getMimeType(), encoded);
        switch (info.getMimeType()) {
            case "image/jpeg" -> JpegCheck.verify(encoded);
            case "image/heif", "image/heic", "image/avif" -> HeifCheck.verify(encoded);
            case "image/png", "image/webp", "image/bmp" -> {}
            default -> throw new PhotoException(info.getMimeType() + " is not supported: save the photo as JPEG");
        }
    }

    private void checkSize(int width, int height) throws PhotoException {
        long pixels = (long) width * height;
        if (pixels > MAX_PIXELS || Math.max(width, height) > MAX_SIDE_PX) {
            throw new PhotoException(width + " x " + height + " pixels is past the limit of " + MAX_PIXELS / 1_000_000
                    + " MP and " + MAX_SIDE_PX + " a side: use a lower resolution");
        }
        // A bitmap is not on the Java heap: one that does not fit gets the app killed, with no error to catch.
        ActivityManager.MemoryInfo memory = new ActivityManager.MemoryInfo();
        system.getMemoryInfo(memory);
        if (pixels * PEAK_BYTES_PER_PIXEL > Math.max(MODEST_BYTES, memory.availMem - memory.threshold)) {
            throw PhotoException.outOfMemory();
        }
    }
}
