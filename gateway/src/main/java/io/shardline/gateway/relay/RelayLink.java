package io.shardline.gateway.relay;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/** A node's connection to a {@link RelayMain}: the pipes of one that it started, or the socket of one that it joined. */
final class RelayLink {
    private static final int ANSWER_SECONDS = 30;
    private static final int EXIT_SECONDS = 5;

    private final BufferedReader answers;
    private final OutputStream orders;
    private final @Nullable Process child;

    private RelayLink(InputStream answers, OutputStream orders, @Nullable Process child) {
        this.answers = new BufferedReader(new InputStreamReader(answers, UTF_8));
        this.orders = orders;
        this.child = child;
    }

    static RelayLink connect(Path controlSocket) throws IOException {
        SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(controlSocket));
        return new RelayLink(Channels.newInputStream(channel), Channels.newOutputStream(channel), null);
    }

    /** Starts a relay. Its classes are copied into the folder, because they may lie in a jar within a jar. */
    static RelayLink launch(Path folder, InetSocketAddress address, @Nullable Path controlSocket) throws IOException {
        for (Class<?> type : List.of(RelayMain.class, RelayMain.Target.class)) {
            String name = type.getName().replace('.', '/') + ".class";
            Path copy = folder.resolve(name);
            Files.createDirectories(Objects.requireNonNull(copy.getParent()));
            try (InputStream code = Objects.requireNonNull(type.getResourceAsStream("/" + name))) {
                Files.copy(code, copy, StandardCopyOption.REPLACE_EXISTING);
            }
        }
        Process child = command(folder, address, controlSocket).start();
        return new RelayLink(child.getInputStream(), child.getOutputStream(), child);
    }

    boolean isOwn() {
        return child != null;
    }

    void tell(String order) throws IOException {
        orders.write((order + "\n").getBytes(UTF_8));
        orders.flush();
    }

    /** Hangs up on a relay that does not answer, since its late answer would be taken for the next one. */
    String ask(String order) throws IOException {
        tell(order);
        FutureTask<String> answer = new FutureTask<>(() -> Objects.requireNonNull(answers.readLine()));
        Thread reader = new Thread(answer, "relay-answer");
        reader.setDaemon(true);
        reader.start();
        try {
            return answer.get(ANSWER_SECONDS, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            hangUp();
            throw new IOException("interrupted while waiting for the relay process", e);
        } catch (ExecutionException | TimeoutException e) {
            hangUp();
            throw new IOException("the relay process does not answer", e);
        }
    }

    int askForPort(String order) throws IOException {
        String answer = ask(order);
        if (!answer.matches("\\d+")) {
            throw new IOException(answer);
        }
        return Integer.parseInt(answer);
    }

    void hangUp() {
        try {
            orders.close();
        } catch (IOException expected) {
            // The relay has ended already.
        }
    }

    /** Waits a little for a relay that this node started, which ends by itself once no node uses it. */
    void awaitExit() {
        if (child != null) {
            child.onExit()
                    .completeOnTimeout(child, EXIT_SECONDS, TimeUnit.SECONDS)
                    .join();
        }
    }

    private static ProcessBuilder command(Path folder, InetSocketAddress address, @Nullable Path controlSocket) {
        ProcessBuilder command = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xms8m",
                        "-Xmx512m",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:-UsePerfData",
                        "-XX:+ExitOnOutOfMemoryError",
                        "-Xlog:disable",
                        "-cp",
                        ".",
                        RelayMain.class.getName(),
                        address.getAddress().getHostAddress(),
                        Integer.toString(address.getPort()),
                        controlSocket == null
                                ? ""
                                : controlSocket.toAbsolutePath().toString())
                .directory(folder.toFile())
                .redirectErrorStream(true);
        // The node's agents and heap size are not meant for this process.
        command.environment().keySet().removeIf(name -> name.matches(".*JAVA.*_OPTIONS"));
        return command;
    }
}
