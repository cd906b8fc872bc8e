package io.shardline.catalog.sql;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import javax.net.SocketFactory;
import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;

/**
 * Makes the driver's sockets. They notice a vanished host in half a minute, where the system's default is hours. The
 * driver takes only this class's name, so a ticket among its properties says whom to tell of a socket.
 */
public final class WatchedSocketFactory extends SocketFactory {
    private static final String TICKET = "shardlineTicket";
    private static final Map<String, Ticket> TICKETS = new ConcurrentHashMap<>();

    private final String ticketId;

    /** Learns of the sockets that are made for one connection, until it is closed. */
    static final class Ticket implements AutoCloseable {
        private final String id = UUID.randomUUID().toString();
        private volatile @Nullable WatchedSocket last;

        Ticket(Properties properties) {
            properties.setProperty("socketFactory", WatchedSocketFactory.class.getName());
            properties.setProperty(TICKET, id);
            TICKETS.put(id, this);
        }

        /** The driver may try several hosts, and keeps the last. Empty if the URL names a factory of its own. */
        Optional<WatchedSocket> socket() {
            return Optional.ofNullable(last);
        }

        @Override
        public void close() {
            TICKETS.remove(id);
        }
    }

    public WatchedSocketFactory(Properties properties) {
        ticketId = properties.getProperty(TICKET, "");
    }

    @Override
    public Socket createSocket() throws IOException {
        WatchedSocket socket = new WatchedSocket();
        Ticket ticket = TICKETS.get(ticketId);
        if (ticket != null) {
            ticket.last = socket;
        }
        if (socket.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
            socket.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, 15);
            socket.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, 5);
            socket.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, 3);
        }
        return socket;
    }

    @Override
    public Socket createSocket(String host, int port) {
        throw unconnectedOnly();
    }

    @Override
    public Socket createSocket(String host, int port, InetAddress localHost, int localPort) {
        throw unconnectedOnly();
    }

    @Override
    public Socket createSocket(InetAddress host, int port) {
        throw unconnectedOnly();
    }

    @Override
    public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) {
        throw unconnectedOnly();
    }

    private static UnsupportedOperationException unconnectedOnly() {
        return new UnsupportedOperationException("The driver connects its sockets itself");
    }
}
