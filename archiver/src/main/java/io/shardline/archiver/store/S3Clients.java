package io.shardline.archiver.store;

import java.util.Objects;
import java.util.function.Supplier;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.awscore.retry.AwsRetryStrategy;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.AbortedException;
import software.amazon.awssdk.core.exception.SdkClientException;
import software.amazon.awssdk.http.SdkHttpClient;
import software.amazon.awssdk.http.apache5.Apache5HttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.utils.AttributeMap;

/** Sets up the AWS SDK's client. */
final class S3Clients {
    private static final int ATTEMPTS = 6;

    /** Beside the helpers of parallel reads, each query and each job makes requests on its own thread. */
    private static final int CONNECTIONS = Parallel.HELPERS + 100;

    private S3Clients() {}

    static S3Client of(S3Settings settings) {
        S3ClientBuilder builder = S3Client.builder()
                .httpClientBuilder(S3Clients::http)
                // Some compatible stores refuse the SDK's checksums. We send our own, and check files as we open them.
                .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
                .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
                .serviceConfiguration(s3 -> s3.chunkedEncodingEnabled(false))
                .overrideConfiguration(all -> all.retryStrategy(AwsRetryStrategy.standardRetryStrategy().toBuilder()
                        .maxAttempts(ATTEMPTS)
                        // An answer that is cut short surfaces as XML that cannot be parsed.
                        .retryOnException(e -> e instanceof SdkClientException && !(e instanceof AbortedException))
                        .build()));
        if (settings.endpoint() != null) {
            String region = Objects.requireNonNullElse(System.getenv("AWS_REGION"), Region.US_EAST_1.id());
            builder.endpointOverride(settings.endpoint())
                    .forcePathStyle(settings.pathStyle())
                    .region(Region.of(region));
        }
        if (settings.region() != null) {
            builder.region(Region.of(settings.region()));
        }
        Supplier<String> accessKey = settings.accessKey();
        Supplier<String> secretKey = settings.secretKey();
        if (accessKey != null && secretKey != null) {
            builder.credentialsProvider(() -> AwsBasicCredentials.create(accessKey.get(), secretKey.get()));
        }
        return builder.build();
    }

    private static SdkHttpClient http(AttributeMap defaults) {
        return new InterruptibleHttpClient(
                Apache5HttpClient.builder().maxConnections(CONNECTIONS).buildWithDefaults(defaults));
    }
}
