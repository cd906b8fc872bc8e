package io.shardline.integration.service;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.shardline.integration.Deployment;
import io.shardline.integration.gateway.Gateways;
import java.io.IOException;
import java.net.http.HttpClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.time.Duration;
import javax.net.ssl.SSLHandshakeException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.pem.PemSslStoreBundle;
import org.springframework.boot.ssl.pem.PemSslStoreDetails;

class TlsTest {
    @Test
    void oneCertificateServesHttpAndTheGatewayAndIsReplacedWhileTheyRun(@TempDir Path folder) throws Exception {
        try (Deployment line = new Deployment(folder)) {
            issueCertificate(folder);
            String tls = "{tls: {certificate: cert.pem, private-key: key.pem}, ";
            line.configure("server: {", "server: " + tls);
            line.configure("gateway: {", "gateway: " + tls);
            line.serve();
            assertThatThrownBy(() -> line.get("actuator/jobs")).hasCauseInstanceOf(SSLHandshakeException.class);

            trust(line);
            line.fill(1, 10);
            assertThat(line.post("actuator/jobs/archive?wait", "").status()).isEqualTo(200);
            assertThat(line.coordinator.value("SELECT count(*) FROM api_calls")).isEqualTo("10");
            assertThat(gatewayOption(line, "sslmode")).isEqualTo("require");

            issueCertificate(folder);
            trust(line);
            String gateway =
                    "jdbc:postgresql://127.0.0.1:%s/any?preferQueryMode=simple&sslmode=verify-full&sslrootcert=%s"
                            .formatted(gatewayOption(line, "port"), line.file("cert.pem"));
            String password = Gateways.password(line.coordinator);
            await().atMost(Duration.ofMinutes(1)).ignoreExceptions().until(() -> {
                DriverManager.getConnection(gateway, "shardline", password).close();
                return line.get("actuator/jobs").status() == 200;
            });
        }
    }

    private static void issueCertificate(Path folder) throws Exception {
        String request =
                "openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem";
        assertThat(new ProcessBuilder(request.split(" ", -1))
                        .directory(folder.toFile())
                        .start()
                        .waitFor())
                .isZero();
    }

    /** From now on, the client takes only the certificate that is in the file now. */
    private static void trust(Deployment line) throws IOException {
        PemSslStoreDetails trusted = PemSslStoreDetails.forCertificates(Files.readString(line.file("cert.pem")));
        line.http = HttpClient.newBuilder()
                .sslContext(SslBundle.of(new PemSslStoreBundle(null, trusted)).createSslContext())
                .build();
    }

    private static String gatewayOption(Deployment line, String name) {
        return line.coordinator.value(
                "SELECT option_value FROM pg_foreign_server, pg_options_to_table(srvoptions) WHERE srvname = 'shardline_gateway' AND option_name = '"
                        + name + "'");
    }
}
