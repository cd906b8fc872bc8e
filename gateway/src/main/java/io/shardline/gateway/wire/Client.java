package io.shardline.gateway.wire;

import io.shardline.gateway.rows.Cancellation;
import io.shardline.gateway.sql.QueryException;
import java.io.IOException;
import java.net.Socket;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One connection, from its start-up packet to its end, on a thread of its own. */
final class Client {
    private static final Logger LOG = LoggerFactory.getLogger(Client.class);
    private static final int CANCEL_REQUEST = 80877102;
    private static final int SSL_REQUEST = 80877103;
    private static final int GSS_REQUEST = 80877104;
    private static final int MAX_STARTUP_BYTES = 10_000;

    private final WireServer server;
    private final WireServer.Options options;
    private final Socket socket;
    private final long key;
    private final Cancellation cancellation = new Cancellation();
    private Wire wire;
    private volatile boolean authenticated;
    private boolean busy;

    Client(WireServer server, WireServer.Options options, Socket socket, long key) throws IOException {
        this.server = server;
        this.options = options;
        this.socket = socket;
        this.key = key;
        socket.setTcpNoDelay(true);
        socket.setKeepAlive(true);
        wire = new Wire(socket.getInputStream(), socket.getOutputStream());
    }

    void serve() {
        try (socket) {
            try {
                Map<String, String> parameters = startUp();
                if (parameters != null) {
                    authenticate(parameters.getOrDefault("user", ""));
                    server.admit(() -> converse(parameters));
                }
            } catch (QueryException e) {
                LOG.info("Refused {}: {}", socket.getRemoteSocketAddress(), e.getMessage());
                wire.sendError("FATAL", e);
                wire.flush();
            }
        } catch (IOException e) {
            LOG.debug("The connection from {} ended: {}", socket.getRemoteSocketAddress(), e.toString());
        }
    }

    void cancel() {
        cancellation.request();
    }

    void closeIfAnonymous() {
        if (!authenticated) {
            close();
        }
    }

    synchronized void closeIfAtRest() {
        if (!busy) {
            close();
        }
    }

    void close() {
        try {
            socket.close();
        } catch (IOException e) {
            LOG.debug("Could not close a connection", e);
        }
    }

    private synchronized void setBusy(boolean nowBusy) {
        busy = nowBusy;
    }

    /** The parameters of the start-up packet, or null if the connection only carried a CancelRequest. */
    private @Nullable Map<String, String> startUp() throws IOException {
        Supplier<SSLContext> tls = options.tls();
        boolean encrypted = false;
        Wire.Body packet = wire.readBody(MAX_STARTUP_BYTES);
        int code = packet.int32();
        while (!encrypted && (code == SSL_REQUEST || code == GSS_REQUEST)) {
            if (code == SSL_REQUEST && tls != null) {
                encrypt(tls.get());
                encrypted = true;
            } else {
                wire.sendByte('N');
            }
            packet = wire.readBody(MAX_STARTUP_BYTES);
            code = packet.int32();
        }
        if (code == CANCEL_REQUEST) {
            server.cancel(((long) packet.int32() << 32) | Integer.toUnsignedLong(packet.int32()));
            return null;
        }
        if (code >> 16 != 3) {
            throw new QueryException(QueryException.PROTOCOL_VIOLATION, "unsupported frontend protocol");
        }
        if (tls != null && !encrypted) {
            throw new QueryException(QueryException.BAD_AUTHORIZATION, "the Shardline gateway requires TLS");
        }
        Map<String, String> parameters = new HashMap<>();
        for (String name = packet.string(); !name.isEmpty(); name = packet.string()) {
            parameters.put(name, packet.string());
        }
        negotiate(
                code & 0xffff,
                parameters.keySet().stream()
                        .filter(name -> name.startsWith("_pq_."))
                        .toList());
        return parameters;
    }

    /** The old wire is dropped with its buffer, so nothing sent in the clear passes for encrypted. */
    private void encrypt(SSLContext tls) throws IOException {
        wire.sendByte('S');
        SSLSocket secure = (SSLSocket) tls.getSocketFactory().createSocket(socket, null, true);
        secure.startHandshake();
        wire = new Wire(secure.getInputStream(), secure.getOutputStream());
    }

    private void negotiate(int minorVersion, List<String> extensions) throws IOException {
        if (minorVersion > 0 || !extensions.isEmpty()) {
            Wire.Reply reply = wire.reply('v').int32(3 << 16).int32(extensions.size());
            extensions.forEach(reply::string);
            reply.send();
        }
    }

    private void authenticate(String user) throws IOException {
        wire.reply('R').int32(10).string(Scram.MECHANISM).int8(0).send();
        Wire.Body first = saslResponse();
        if (!first.string().equals(Scram.MECHANISM)) {
            throw new QueryException(QueryException.PROTOCOL_VIOLATION, "unsupported SASL mechanism");
        }
        Scram scram = new Scram(first.text(first.int32()));
        wire.reply('R').int32(11).text(scram.challenge()).send();
        String signature = scram.verify(
                        saslResponse().rest(), options.passwords().apply(user))
                .orElseThrow(() -> new QueryException(QueryException.BAD_PASSWORD, "password authentication failed"));
        wire.reply('R').int32(12).text(signature).send();
        wire.reply('R').int32(0).send();
        authenticated = true;
    }

    private Wire.Body saslResponse() throws IOException {
        wire.flush();
        if (wire.readType() != 'p') {
            throw new QueryException(QueryException.PROTOCOL_VIOLATION, "expected a SASL response");
        }
        return wire.readBody(MAX_STARTUP_BYTES);
    }

    private void converse(Map<String, String> parameters) throws IOException {
        String encoding = parameters.getOrDefault("client_encoding", "UTF8");
        wire.useCharset(Encodings.charset(encoding));
        // From version 15 on, postgres_fdw declares a cursor anew rather than moving it backward.
        Map<String, String> status = Map.of(
                "server_version",
                "18.0",
                "client_encoding",
                encoding,
                "DateStyle",
                "ISO, MDY",
                "integer_datetimes",
                "on",
                "standard_conforming_strings",
                "on");
        for (Map.Entry<String, String> entry : status.entrySet()) {
            wire.reply('S').string(entry.getKey()).string(entry.getValue()).send();
        }
        wire.reply('K').int32((int) (key >> 32)).int32((int) key).send();
        try (Backend backend = options.backends().apply(cancellation);
                Conversation conversation = new Conversation(wire, backend, cancellation)) {
            backend.named(parameters.getOrDefault("application_name", ""));
            conversation.sendReady();
            char type;
            do {
                setBusy(!conversation.isAtRest());
                if (conversation.isAtRest() && server.isClosing()) {
                    return;
                }
                // A cancel that comes while we wait has missed its statement.
                boolean waiting = !wire.hasInput();
                type = wire.readType();
                if (waiting) {
                    cancellation.reset();
                }
                setBusy(true);
            } while (conversation.handle(type, wire.readBody(options.maxMessageBytes())));
        }
    }
}
