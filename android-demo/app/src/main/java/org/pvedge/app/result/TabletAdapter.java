package org.pvedge.app.result;

import android.content.Context;
import android.content.res.ColorStateList;
import android.graphics.Color;
import android.view.LayoutInflater;
import android.view.View;
import android.view.ViewGroup;
import android.widget.BaseAdapter;
import android.widget.ImageView;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.pvedge.Tablet;
import org.pvedge.Verdict;
import org.pvedge.app.R;
import org.pvedge.app.Views;
import org.pvedge.app.work.Inspection;

/** A row for each tablet, the worst first. A row's id is its tablet's index in the result. */
final class TabletAdapter extends BaseAdapter {
    private Inspection inspection;
    private List<Integer> order = List.of();
    private int selected = PhotoView.NONE;

    static List<Integer> worstFirst(List<Tablet> tablets) {
        return IntStream.range(0, tablets.size())
                .boxed()
                .sorted(Comparator.comparing(index -> tablets.get(index).verdict()))
                .collect(Collectors.toList());
    }

    /** Shows nothing if {@code shown} is null. */
    void show(Inspection shown, int index) {
        inspection = shown;
        order = shown == null ? List.of() : worstFirst(shown.result().tablets());
        selected = index;
        notifyDataSetChanged();
    }

    int positionOf(int index) {
        return order.indexOf(index);
    }

    @Override
    public int getCount() {
        return order.size();
    }

    @Override
    public Tablet getItem(int position) {
        return inspection.result().tablets().get(order.get(position));
    }

    @Override
    public long getItemId(int position) {
        return order.get(position);
    }

    @Override
    public View getView(int position, View spare, ViewGroup list) {
        Context context = list.getContext();
        View row = spare != null ? spare : LayoutInflater.from(context).inflate(R.layout.tablet, list, false);
        int index = order.get(position);
        Tablet tablet = getItem(position);
        VerdictStyle style = VerdictStyle.of(tablet.verdict(), context);
        ImageView closeUp = row.findViewById(R.id.close_up);
        closeUp.setImageBitmap(inspection.pictures().closeUps().get(index).bitmap());
        closeUp.setClipToOutline(true);
        row.findViewById(R.id.tablet_verdict).setBackgroundTintList(ColorStateList.valueOf(style.colour()));
        row.setBackgroundColor(index == selected ? context.getColor(R.color.neutral) : Color.TRANSPARENT);
        Views.setText(row, R.id.tablet_verdict, context.getString(R.string.tablet_title, index + 1, style.word()));
        Views.setText(row, R.id.tablet_reason, reason(tablet, context));
        Views.setText(row, R.id.score, context.getString(R.string.tablet_score, tablet.score()));
        Views.setShown(row, R.id.score, tablet.verdict() != Verdict.RETAKE); // It cannot be trusted then.
        return row;
    }

    private static String reason(Tablet tablet, Context context) {
        return tablet.verdict() == Verdict.NORMAL
                ? context.getString(R.string.tablet_passed)
                : Views.sentence(tablet.decision().reason());
    }
}
