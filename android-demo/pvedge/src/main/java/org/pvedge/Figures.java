package org.pvedge;

import java.math.BigDecimal;
import java.math.RoundingMode;

/** The numbers in a reason, as Python writes them. {@code String.format} rounds 0.125 and 0.615 the other way. */
public final class Figures {
    private Figures() {}

    public static String fixed(double value, int decimals) {
        if (!Double.isFinite(value)) {
            return Double.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
        }
        return new BigDecimal(value).setScale(decimals, RoundingMode.HALF_EVEN).toPlainString();
    }
}
