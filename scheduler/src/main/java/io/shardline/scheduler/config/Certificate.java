package io.shardline.scheduler.config;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import java.nio.file.Path;
import java.time.Duration;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.pem.PemSslStoreBundle;
import org.springframework.boot.ssl.pem.PemSslStoreDetails;

/** A server's certificate chain and private key, as PEM files. */
public record Certificate(Path chain, Path privateKey) {
    /** A context that follows the files as they are replaced. If they cannot be read, the last one stays. */
    Supplier<SSLContext> follow() {
        LoadingCache<Certificate, SSLContext> current =
                Caffeine.newBuilder().refreshAfterWrite(Duration.ofSeconds(1)).build(Certificate::load);
        current.put(this, load());
        return () -> current.get(this);
    }

    /** A context for the files as they are now. */
    SSLContext load() {
        PemSslStoreDetails keys =
                PemSslStoreDetails.forCertificates(TextFile.read(chain)).withPrivateKey(TextFile.read(privateKey));
        return SslBundle.of(new PemSslStoreBundle(keys, null)).createSslContext();
    }
}
