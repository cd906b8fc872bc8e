package io.shardline.gateway.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.HashMap;
import java.util.Map;
import javax.crypto.Mac;
import javax.crypto.SecretKeyFactory;
import javax.crypto.spec.PBEKeySpec;
import javax.crypto.spec.SecretKeySpec;

/** A client that can send any bytes, and that logs in cheaply enough to do so thousands of times. */
final class RawClient implements AutoCloseable {
    private static final Map<String, byte[]> SALTED = new HashMap<>();

    private final Socket socket;
    private final DataInputStream in;
    private String lastBody = "";

    RawClient(int port) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setSoTimeout(10_000);
        socket.setTcpNoDelay(true);
        socket.setSoLinger(true, 0);
        in = new DataInputStream(socket.getInputStream());
    }

    RawClient login(String password) throws IOException, GeneralSecurityException {
        byte[] parameters = "user\0tester\0\0".getBytes(UTF_8);
        write(ByteBuffer.allocate(parameters.length + 8)
                .putInt(parameters.length + 8)
                .putInt(3 << 16)
                .put(parameters)
                .array());
        readUntil('R');
        send('p', "SCRAM-SHA-256\0\0\0\0\ry,,n=,r=nonce");
        readUntil('R');
        String challenge = lastBody.substring(4);
        String[] fields = challenge.split(",", -1);
        if (!SALTED.containsKey(password + fields[1])) {
            PBEKeySpec key = new PBEKeySpec(
                    password.toCharArray(), Base64.getDecoder().decode(fields[1].substring(2)), 4096, 256);
            SALTED.put(
                    password + fields[1],
                    SecretKeyFactory.getInstance("PBKDF2WithHmacSHA256")
                            .generateSecret(key)
                            .getEncoded());
        }
        byte[] proof = hmac(SALTED.get(password + fields[1]), "Client Key");
        String answer = "c=eSws," + fields[0];
        byte[] signature =
                hmac(MessageDigest.getInstance("SHA-256").digest(proof), "n=,r=nonce," + challenge + "," + answer);
        for (int i = 0; i < proof.length; i++) {
            proof[i] ^= signature[i];
        }
        send('p', answer + ",p=" + Base64.getEncoder().encodeToString(proof));
        readUntil('Z');
        return this;
    }

    void send(char type, String body) throws IOException {
        write(message(type, body));
    }

    static byte[] message(char type, String body) {
        byte[] bytes = body.getBytes(UTF_8);
        return ByteBuffer.allocate(bytes.length + 5)
                .put((byte) type)
                .putInt(bytes.length + 4)
                .put(bytes)
                .array();
    }

    void write(byte[] bytes) throws IOException {
        socket.getOutputStream().write(bytes);
    }

    /** The types of the messages up to the given one. */
    String readUntil(char last) throws IOException {
        StringBuilder types = new StringBuilder();
        do {
            types.append((char) in.readUnsignedByte());
            lastBody = new String(in.readNBytes(in.readInt() - 4), UTF_8);
        } while (types.charAt(types.length() - 1) != last);
        return types.toString();
    }

    String lastBody() {
        return lastBody;
    }

    /** Says no more, and waits for the server to hang up. */
    void finish() throws IOException {
        socket.shutdownOutput();
        in.readAllBytes();
    }

    private static byte[] hmac(byte[] key, String text) throws GeneralSecurityException {
        Mac mac = Mac.getInstance("HmacSHA256");
        mac.init(new SecretKeySpec(key, "HmacSHA256"));
        return mac.doFinal(text.getBytes(UTF_8));
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
