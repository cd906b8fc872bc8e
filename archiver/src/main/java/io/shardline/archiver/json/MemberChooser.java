package io.shardline.archiver.json;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.Zstd;
import io.shardline.archiver.column.ValueBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** Picks the members of some jsonb values that are common, scalar and cheap to keep a second copy of. */
final class MemberChooser {
    private static final int SAMPLE = 1024;
    private static final int SAMPLE_BYTES = 512 << 10;
    private static final int LONGEST_VALUE = 128;
    private static final double RAREST = 0.02;

    /** The copies may cost this share of the compressed documents, or {@link #LEAST_BUDGET} bytes a document. */
    private static final double BUDGET = 0.01;

    private static final double LEAST_BUDGET = 0.5;

    /** What a sample holds at one path. */
    private static final class Values {
        final String path;
        final Map<String, Integer> counts = new HashMap<>();
        int found;
        boolean scalar = true;

        Values(String path) {
            this.path = path;
        }

        void add(byte[] json, int from, int to) {
            found++;
            scalar &= json[from] != '{' && json[from] != '[' && to - from <= LONGEST_VALUE;
            if (scalar) {
                counts.merge(new String(json, from, to - from, UTF_8), 1, Integer::sum);
            }
        }

        /** The entropy of the values and of where they are missing. A value that occurs once must also be spelled. */
        double bytes(int documents) {
            double bits = bits(documents - found, documents);
            for (Map.Entry<String, Integer> value : counts.entrySet()) {
                bits += bits(value.getValue(), documents)
                        + (value.getValue() == 1 ? 4 * value.getKey().length() : 0);
            }
            return bits / Byte.SIZE;
        }

        private static double bits(int count, int documents) {
            return count == 0 ? 0 : count * Math.log((double) documents / count) / Math.log(2);
        }
    }

    private MemberChooser() {}

    /** At most {@code most} paths, sorted, so that files with like documents use the same slots. */
    static List<String> choose(ValueBuffer all, int most) {
        ValueBuffer sample = sampleOf(all);
        int documents = sample.size();
        Map<PathTree, Values> paths = new LinkedHashMap<>();
        PathTree tree = new PathTree();
        for (int i = 0; i < documents; i++) {
            tree.walk(
                    sample.bytes(),
                    sample.start(i),
                    sample.end(i),
                    true,
                    (member, json, from, to) -> paths.computeIfAbsent(member, found -> new Values(found.path()))
                            .add(json, from, to));
        }
        record Candidate(Values values, double bytes) {}
        List<Candidate> cheapestFirst = paths.values().stream()
                .filter(values -> values.scalar && values.found >= RAREST * documents)
                .map(values -> new Candidate(values, values.bytes(documents)))
                .sorted(Comparator.comparingDouble(candidate -> candidate.bytes() / candidate.values().found))
                .toList();
        int compressed = Zstd.compress(Arrays.copyOf(sample.bytes(), sample.byteCount()), 1).length;
        double left = Math.max(BUDGET * compressed, LEAST_BUDGET * documents);
        List<Values> affordable = new ArrayList<>();
        for (Candidate candidate : cheapestFirst) {
            if (candidate.bytes() <= left) {
                left -= candidate.bytes();
                affordable.add(candidate.values());
            }
        }
        return affordable.stream()
                .sorted(Comparator.comparingInt(values -> -values.found))
                .limit(most)
                .map(values -> values.path)
                .sorted()
                .toList();
    }

    /** One document from each stretch, at a place that no period in the data can follow. */
    private static ValueBuffer sampleOf(ValueBuffer all) {
        int stride = 1 + Math.max((all.size() - 1) / SAMPLE, all.byteCount() / SAMPLE_BYTES);
        return all.select(IntStream.range(0, all.size() / stride)
                .map(i -> i * stride + Math.floorMod(ValueBuffer.mix(0, i), stride))
                .toArray());
    }
}
