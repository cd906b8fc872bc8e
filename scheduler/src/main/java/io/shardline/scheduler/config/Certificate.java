package io.shardline.scheduler.config;

import java.nio.file.Path;
import javax.net.ssl.SSLContext;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.pem.PemSslStoreBundle;
import org.springframework.boot.ssl.pem.PemSslStoreDetails;

/** A server's certificate chain and private key, as PEM files. */
public record Certificate(Path chain, Path privateKey) {
    /** A context for the files as they are now. */
    SSLContext load() {
        PemSslStoreDetails keys =
                PemSslStoreDetails.forCertificates(TextFile.read(chain)).withPrivateKey(TextFile.read(privateKey));
        return SslBundle.of(new PemSslStoreBundle(keys, null)).createSslContext();
    }
}
