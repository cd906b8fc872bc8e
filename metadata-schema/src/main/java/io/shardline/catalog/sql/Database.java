package io.shardline.catalog.sql;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.metrics.MetricsTrackerFactory;
import com.zaxxer.hikari.pool.HikariPool;
import io.shardline.support.DatabaseException;
import io.shardline.support.ShardlineException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.Properties;
import java.util.function.Consumer;
import java.util.function.Function;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.PGProperty;
import org.postgresql.ds.PGSimpleDataSource;

/**
 * A PostgreSQL database and our pool on it. Every session prints values in one fixed way, and has only pg_catalog on
 * its path, so that the names which PostgreSQL prints are qualified. No timeout of the database or the role applies to
 * it, and a {@link ConnectionWatchdog} ends it if the server goes silent. Where row-level security would hide rows from
 * it, a statement fails.
 */
public final class Database implements AutoCloseable {
    private static final String SESSION = """
            SELECT pg_catalog.pg_backend_pid();
            SET search_path = pg_catalog; SET timezone = 'UTC'; SET intervalstyle = postgres;
            SET extra_float_digits = 3; SET bytea_output = hex; SET standard_conforming_strings = on;
            SET statement_timeout = 0; SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0;
            SET idle_session_timeout = 0;
            SELECT set_config('transaction_timeout', '0', false) WHERE current_setting('server_version_num')::integer >= 170000;
            SET default_transaction_isolation = 'read committed'; SET jit = off; SET row_security = off;
            SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
            """;

    /** How long a session may be silent before we ask the server about it. */
    private static final Duration SILENCE_LIMIT = Duration.ofSeconds(5);

    private static volatile @Nullable MetricsTrackerFactory poolMetrics;

    private final Endpoint endpoint;
    private final HikariDataSource pool;
    private final ConnectionWatchdog watchdog;

    /** Connects only when first used. */
    public Database(String name, Endpoint endpoint, int connections) {
        this(name, endpoint, connections, SILENCE_LIMIT);
    }

    Database(String name, Endpoint endpoint, int connections, Duration patience) {
        this(name, endpoint, connections, patience, new HikariConfig());
    }

    /** Every pool that this process opens from now on reports to these trackers, under the database's name. */
    public static void trackPoolsWith(MetricsTrackerFactory trackers) {
        poolMetrics = trackers;
    }

    /** A pool that reuses plans, for a few small queries that run all day and cost more to plan than to run. */
    public static Database forLookUps(String name, Endpoint endpoint, int connections) {
        HikariConfig config = new HikariConfig();
        config.setConnectionInitSql("SET plan_cache_mode = force_generic_plan");
        return new Database(name, endpoint, connections, SILENCE_LIMIT, config);
    }

    private Database(String name, Endpoint endpoint, int connections, Duration patience, HikariConfig config) {
        this.endpoint = endpoint;
        watchdog = new ConnectionWatchdog(name, () -> new Sql(logIn(new Properties())), patience);
        config.setPoolName(name);
        config.setDataSource(new PGSimpleDataSource() {
            @Override
            public Connection getConnection() throws SQLException {
                return open();
            }
        });
        config.setMaximumPoolSize(connections);
        config.setMinimumIdle(0);
        config.setIdleTimeout(60_000);
        config.setConnectionTimeout(5_000);
        config.setInitializationFailTimeout(-1);
        config.setMetricsTrackerFactory(poolMetrics);
        pool = new HikariDataSource(config);
    }

    public Endpoint endpoint() {
        return endpoint;
    }

    public DataSource dataSource() {
        return pool;
    }

    /** A pooled session. Change its settings with SET LOCAL only. */
    public Sql borrow() {
        try {
            return new Sql(pool.getConnection());
        } catch (SQLException e) {
            throw unreachable(e.getCause() instanceof SQLException cause ? cause : e);
        }
    }

    /** A pooled session if one is at hand, and otherwise as {@link #connect}. Neither waits for a server that is down. */
    public Sql borrowOrConnect() {
        HikariPool sessions = (HikariPool) pool.getHikariPoolMXBean();
        try {
            return sessions.getIdleConnections() > 0 ? new Sql(sessions.getConnection(0)) : connect();
        } catch (SQLException none) {
            return connect();
        }
    }

    /** A session outside the pool, for long work. It fails at once if the server is down. */
    public Sql connect() {
        try {
            return new Sql(open());
        } catch (SQLException e) {
            throw unreachable(e);
        }
    }

    public <T> T get(Function<Sql, T> work) {
        try (Sql sql = borrow()) {
            return work.apply(sql);
        }
    }

    public void run(Consumer<Sql> work) {
        try (Sql sql = borrow()) {
            work.accept(sql);
        }
    }

    /** A short transaction. The server ends it if we stall, so that its locks cannot outlive us. */
    public <T> T transaction(Function<Sql, T> work) {
        return get(session -> session.transaction(sql -> {
            sql.execute("SET LOCAL idle_in_transaction_session_timeout = '10s'");
            return work.apply(sql);
        }));
    }

    /** As {@link #transaction}, without a result. */
    public void atomically(Consumer<Sql> work) {
        transaction(sql -> {
            work.accept(sql);
            return true;
        });
    }

    private Connection open() throws SQLException {
        Properties properties = new Properties();
        try (WatchedSocketFactory.Ticket ticket = new WatchedSocketFactory.Ticket(properties)) {
            Connection connection = logIn(properties);
            try {
                int pid = setUp(connection);
                ticket.socket().ifPresent(socket -> watchdog.watch(socket, pid));
                return connection;
            } catch (SQLException e) {
                connection.close();
                throw e;
            }
        }
    }

    /** Returns the backend's process id. From here on, only a socket timeout that the URL asks for applies. */
    private int setUp(Connection connection) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(SESSION);
            Properties url = requireNonNull(Driver.parseURL(endpoint.url(), null));
            connection.setNetworkTimeout(Runnable::run, PGProperty.SOCKET_TIMEOUT.getInt(url) * 1000);
            ResultSet pid = statement.getResultSet();
            pid.next();
            return pid.getInt(1);
        }
    }

    private Connection logIn(Properties properties) throws SQLException {
        properties.setProperty("user", endpoint.user());
        properties.setProperty("password", endpoint.password().get());
        properties.setProperty("ApplicationName", "shardline");
        properties.setProperty("connectTimeout", "3");
        properties.setProperty("loginTimeout", "10");
        properties.setProperty("socketTimeout", "10");
        properties.setProperty("tcpKeepAlive", "true");
        properties.setProperty("prepareThreshold", "2");
        if (endpoint.toString().contains(",")) {
            // Of several hosts the driver would take the first that answers, which may be a standby.
            properties.setProperty("targetServerType", "primary");
        }
        Connection connection = new Driver().connect(endpoint.url(), properties);
        if (connection == null) {
            throw new SQLException("The URL must look like jdbc:postgresql://host:5432/database");
        }
        return connection;
    }

    private ShardlineException unreachable(SQLException cause) {
        return new ShardlineException(
                ShardlineException.Kind.UNAVAILABLE,
                "Cannot connect to %s at %s: %s"
                        .formatted(pool.getPoolName(), endpoint, DatabaseException.describe(cause))
                        .replaceFirst("\\.$", ""),
                "Check that it is up, and its url, user and password in the configuration",
                cause);
    }

    @Override
    public void close() {
        pool.close();
        watchdog.close();
    }
}
