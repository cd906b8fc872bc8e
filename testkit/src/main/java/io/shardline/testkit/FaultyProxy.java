package io.shardline.testkit;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Passes HTTP requests on to a server on loopback, and spoils those that it is told to. */
public final class FaultyProxy implements AutoCloseable {
    private static final Pattern LENGTH = Pattern.compile("(?im)^content-length: *(\\d+)");

    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final int serverPort;
    private final AtomicLong answered = new AtomicLong();
    private final AtomicInteger stalled = new AtomicInteger();
    private volatile Function<String, Fault> faults = request -> Fault.NONE;
    private volatile Function<String, @Nullable Reply> replies = head -> null;

    /** What the proxy says in the server's place, to play a store that behaves differently. */
    public record Reply(int status, String headers, String body) {
        public static Reply of(String xml) {
            return new Reply(200, "", xml);
        }

        public static Reply error(int status, String code) {
            return new Reply(status, "", "<Error><Code>%1$s</Code><Message>%1$s</Message></Error>".formatted(code));
        }

        private byte[] bytes() {
            return "HTTP/1.1 %d Played\r\n%sContent-Length: %d\r\nConnection: close\r\n\r\n%s"
                    .formatted(status, headers, body.length(), body)
                    .getBytes(ISO_8859_1);
        }
    }

    public enum Fault {
        NONE,
        /** Answers 503; the server sees nothing. */
        REFUSE,
        /** The server acts, and its answer ends in the middle of the body. */
        CUT_ANSWER,
        /** The server acts, and nothing of its answer arrives. */
        LOSE_ANSWER,
        /** Nothing of the answer arrives, and the connection stays open until the client leaves. */
        STALL_ANSWER,
        /** The same in the middle of the answer's body. */
        STALL_BODY,
        /** Changes a byte of the request's body. */
        ALTER_BODY
    }

    public FaultyProxy(int serverPort) throws IOException {
        this.serverPort = serverPort;
        inBackground(() -> {
            while (!listener.isClosed()) {
                Socket client = listener.accept();
                inBackground(() -> serve(client));
            }
        });
    }

    public URI endpoint() {
        return URI.create("http://127.0.0.1:" + listener.getLocalPort());
    }

    /** The function gets each request's first line. */
    public void inject(Function<String, Fault> byRequestLine) {
        faults = byRequestLine;
    }

    /** The function gets each request's first line and headers. Where it gives null, the request is passed on. */
    public void reply(Function<String, @Nullable Reply> byHead) {
        replies = byHead;
    }

    /** The bytes that the server has answered with so far, headers included. */
    public long answeredBytes() {
        return answered.get();
    }

    /** How many clients are waiting for a stalled answer now. */
    public int stalled() {
        return stalled.get();
    }

    private void serve(Socket client) throws IOException {
        try (client) {
            InputStream in = client.getInputStream();
            OutputStream out = client.getOutputStream();
            String head = head(in);
            String forwarded = head.replaceAll("(?im)^(expect: 100-continue|connection: .*)\r\n", "");
            if (head.contains("100-continue")) {
                out.write("HTTP/1.1 100 Continue\r\n\r\n".getBytes(ISO_8859_1));
            }
            Matcher length = LENGTH.matcher(head);
            byte[] body = in.readNBytes(length.find() ? Integer.parseInt(length.group(1)) : 0);
            Reply reply = replies.apply(head);
            if (reply != null) {
                out.write(reply.bytes());
                return;
            }
            Fault fault = faults.apply(head.substring(0, head.indexOf('\r')));
            if (fault == Fault.REFUSE) {
                out.write("HTTP/1.1 503 Busy\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".getBytes(ISO_8859_1));
                return;
            }
            if (fault == Fault.ALTER_BODY && body.length > 0) {
                body[body.length / 2] ^= 1;
            }
            byte[] answer = exchange(forwarded.replaceFirst("\r\n", "\r\nConnection: close\r\n"), body);
            int bodyStart = head(new ByteArrayInputStream(answer)).length();
            int cut = bodyStart == answer.length ? 0 : (bodyStart + answer.length) / 2;
            answered.addAndGet(answer.length);
            int sent = switch (fault) {
                case LOSE_ANSWER, STALL_ANSWER -> 0;
                case CUT_ANSWER, STALL_BODY -> cut;
                default -> answer.length;
            };
            out.write(answer, 0, sent);
            if (fault == Fault.STALL_ANSWER || fault == Fault.STALL_BODY) {
                stall(in);
            }
        }
    }

    private void stall(InputStream client) throws IOException {
        stalled.incrementAndGet();
        try {
            client.transferTo(OutputStream.nullOutputStream());
        } finally {
            stalled.decrementAndGet();
        }
    }

    private byte[] exchange(String head, byte[] body) throws IOException {
        try (Socket server = new Socket(InetAddress.getLoopbackAddress(), serverPort)) {
            server.getOutputStream().write(head.getBytes(ISO_8859_1));
            server.getOutputStream().write(body);
            return server.getInputStream().readAllBytes();
        }
    }

    private static String head(InputStream in) throws IOException {
        StringBuilder head = new StringBuilder();
        while (head.indexOf("\r\n\r\n", Math.max(0, head.length() - 4)) < 0) {
            int next = in.read();
            if (next < 0) {
                throw new IOException("The client left");
            }
            head.append((char) next);
        }
        return head.toString();
    }

    private interface Work {
        void run() throws IOException;
    }

    private static void inBackground(Work work) {
        Thread thread = new Thread(
                () -> {
                    try {
                        work.run();
                    } catch (IOException closed) {
                        // To the client, just one more cut connection.
                    }
                },
                "faulty-proxy");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
