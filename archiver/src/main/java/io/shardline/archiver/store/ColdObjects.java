package io.shardline.archiver.store;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.ObjectStorageClass;
import software.amazon.awssdk.services.s3.model.S3Object;

/** Finds the objects that S3 keeps offline, which can be read only hours after a request to restore them. */
final class ColdObjects {
    /** A listing does not show the archive tiers of Intelligent-Tiering, so each search asks about a sample. */
    private static final int SAMPLE = 100;

    private final S3Client s3;
    private final String bucket;
    private final Set<String> suspects = ConcurrentHashMap.newKeySet();

    ColdObjects(S3Client s3, String bucket) {
        this.s3 = s3;
        this.bucket = bucket;
    }

    /** Notes that a read found this object offline. */
    void suspect(String key) {
        suspects.add(key);
    }

    /** A restored copy lapses, so an object counts for as long as its class is one of Glacier's offline ones. */
    List<String> among(List<S3Object> listed) {
        List<String> cold = new ArrayList<>();
        List<String> tiered = new ArrayList<>();
        for (S3Object object : listed) {
            ObjectStorageClass kind = object.storageClass();
            if (kind == ObjectStorageClass.GLACIER || kind == ObjectStorageClass.DEEP_ARCHIVE) {
                cold.add(object.key());
            } else if (kind == ObjectStorageClass.INTELLIGENT_TIERING) {
                tiered.add(object.key());
            }
        }
        Collections.shuffle(tiered);
        tiered.sort((one, other) -> Boolean.compare(suspects.contains(other), suspects.contains(one)));
        tiered.stream().limit(SAMPLE).filter(this::isInArchiveTier).forEach(cold::add);
        return cold;
    }

    private boolean isInArchiveTier(String key) {
        try {
            if (s3.headObject(head -> head.bucket(bucket).key(key)).archiveStatus() != null) {
                suspects.add(key);
                return true;
            }
        } catch (NoSuchKeyException deleted) {
            // It has gone since the listing.
        }
        suspects.remove(key);
        return false;
    }
}
