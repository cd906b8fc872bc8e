package io.shardline.gateway.wire;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.KeyStore;
import java.security.MessageDigest;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.ECGenParameterSpec;
import java.util.HexFormat;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSession;
import javax.security.auth.x500.X500Principal;
import org.jspecify.annotations.Nullable;

/**
 * The certificate of a gateway that was given none. Its key lives only in this process. No authority vouches for it, so
 * the login does: SCRAM's channel binding fails if the client sees another certificate than this one.
 */
public final class SelfSignedCertificate {
    private static final int INTEGER = 0x02;
    private static final int BIT_STRING = 0x03;
    private static final int OBJECT_IDENTIFIER = 0x06;
    private static final int UTC_TIME = 0x17;
    private static final int GENERALIZED_TIME = 0x18;
    private static final int SEQUENCE = 0x30;
    private static final String ECDSA_WITH_SHA256 = "2a8648ce3d040302";

    private static final SelfSignedCertificate OURS = new SelfSignedCertificate();

    private final Certificate certificate;
    private final SSLContext context;
    private final byte[] hash;

    private SelfSignedCertificate() {
        try {
            KeyPairGenerator generator = KeyPairGenerator.getInstance("EC");
            generator.initialize(new ECGenParameterSpec("secp256r1"));
            KeyPair keys = generator.generateKeyPair();
            certificate =
                    CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(sign(keys)));
            hash = MessageDigest.getInstance("SHA-256").digest(certificate.getEncoded());
            context = serve(keys, certificate);
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("Cannot make a certificate for the gateway", e);
        }
    }

    public static SSLContext context() {
        return OURS.context;
    }

    /** The session's tls-server-end-point data (RFC 5929), or null if it uses another certificate. */
    static byte @Nullable [] bindingOf(SSLSession session) {
        return OURS.certificate.equals(session.getLocalCertificates()[0]) ? OURS.hash : null;
    }

    /** The JDK reads certificates but has no public way to write one. This writes the smallest certificate that RFC 5280 allows. */
    private static byte[] sign(KeyPair keys) throws GeneralSecurityException {
        byte[] algorithm = der(SEQUENCE, der(OBJECT_IDENTIFIER, HexFormat.of().parseHex(ECDSA_WITH_SHA256)));
        byte[] name = new X500Principal("CN=Shardline gateway").getEncoded();
        byte[] always = der(
                SEQUENCE,
                der(UTC_TIME, "700101000000Z".getBytes(US_ASCII)),
                der(GENERALIZED_TIME, "99991231235959Z".getBytes(US_ASCII)));
        byte[] serial = der(INTEGER, new byte[] {1});
        byte[] body = der(
                SEQUENCE,
                serial,
                algorithm,
                name,
                always,
                name,
                keys.getPublic().getEncoded());
        Signature signer = Signature.getInstance("SHA256withECDSA");
        signer.initSign(keys.getPrivate());
        signer.update(body);
        return der(SEQUENCE, body, algorithm, der(BIT_STRING, new byte[] {0}, signer.sign()));
    }

    private static SSLContext serve(KeyPair keys, Certificate certificate)
            throws GeneralSecurityException, IOException {
        char[] password = "in memory".toCharArray();
        KeyStore store = KeyStore.getInstance("PKCS12");
        store.load(null, null);
        store.setKeyEntry("gateway", keys.getPrivate(), password, new Certificate[] {certificate});
        KeyManagerFactory managers = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
        managers.init(store, password);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(managers.getKeyManagers(), null, null);
        return context;
    }

    /** Encodes a DER value: its tag, its length in the fewest bytes, and its parts. */
    private static byte[] der(int tag, byte[]... parts) {
        int length = 0;
        for (byte[] part : parts) {
            length += part.length;
        }
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(tag);
        if (length > 0xff) {
            out.write(0x82);
            out.write(length >> 8);
        } else if (length > 0x7f) {
            out.write(0x81);
        }
        out.write(length);
        for (byte[] part : parts) {
            out.writeBytes(part);
        }
        return out.toByteArray();
    }
}
