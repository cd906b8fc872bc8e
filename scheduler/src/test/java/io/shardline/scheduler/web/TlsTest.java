package io.shardline.scheduler.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.shardline.scheduler.Deployment;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.net.ssl.SSLHandshakeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.pem.PemSslStoreBundle;
import org.springframework.boot.ssl.pem.PemSslStoreDetails;

class TlsTest {
    @Test
    void oneCertificateServesHttpAndTheGateway(@TempDir Path folder) throws Exception {
        try (Deployment line = new Deployment(folder)) {
            String request =
                    "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem";
            assertThat(new ProcessBuilder(request.split(" ", -1))
                            .directory(folder.toFile())
                            .start()
                            .waitFor())
                    .isZero();
            String tls = "{tls: {certificate: cert.pem, private-key: key.pem}, ";
            line.configure("server: {", "server: " + tls);
            line.configure("gateway: {", "gateway: " + tls);
            line.serve();
            assertThatThrownBy(() -> line.get("actuator/jobs")).hasCauseInstanceOf(SSLHandshakeException.class);

            PemSslStoreDetails trusted = PemSslStoreDetails.forCertificates(Files.readString(line.file("cert.pem")));
            line.http = HttpClient.newBuilder()
                    .sslContext(
                            SslBundle.of(new PemSslStoreBundle(null, trusted)).createSslContext())
                    .build();
            line.fill(1, 10);
            assertThat(line.post("actuator/jobs/archive?wait", "").status()).isEqualTo(200);
            assertThat(line.coordinator.value("SELECT count(*) FROM api_calls")).isEqualTo("10");
            assertThat(line.coordinator.value(
                            "SELECT srvoptions FROM pg_foreign_server WHERE srvname = 'shardline_gateway'"))
                    .contains("sslmode=require");
        }
    }
}
