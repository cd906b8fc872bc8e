package io.shardline.archiver.store;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import software.amazon.awssdk.regions.PartitionMetadata;
import software.amazon.awssdk.regions.Region;
import tools.jackson.databind.json.JsonMapper;

/** The IAM policy that allows all that a store does, and no more. */
final class S3Policy {
    private S3Policy() {}

    /** {@code prefix} is empty or ends in a slash. */
    static String json(Region region, String bucket, String prefix) {
        String arn = "arn:" + PartitionMetadata.of(region).id() + ":s3:::" + bucket;
        // In a policy these three characters stand for themselves only in this form.
        String keys = prefix.replaceAll("[*?$]", "\\${$0}") + "*";
        Map<String, Object> listing = allow(arn, "s3:ListBucket");
        if (!prefix.isEmpty()) {
            listing.put("Condition", Map.of("StringLike", Map.of("s3:prefix", keys)));
        }
        Map<String, Object> policy = new LinkedHashMap<>();
        policy.put("Version", "2012-10-17");
        policy.put(
                "Statement",
                List.of(
                        allow(
                                arn + "/" + keys,
                                "s3:GetObject",
                                "s3:PutObject",
                                "s3:DeleteObject",
                                "s3:AbortMultipartUpload"),
                        listing,
                        allow(arn, "s3:ListBucketMultipartUploads")));
        return new JsonMapper().writeValueAsString(policy);
    }

    private static Map<String, Object> allow(String resource, String... actions) {
        Map<String, Object> statement = new LinkedHashMap<>();
        statement.put("Effect", "Allow");
        statement.put("Action", actions);
        statement.put("Resource", resource);
        return statement;
    }
}
