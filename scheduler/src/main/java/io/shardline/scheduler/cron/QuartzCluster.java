package io.shardline.scheduler.cron;

import io.shardline.catalog.QuartzTables;
import io.shardline.catalog.sql.Database;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.UUID;
import org.quartz.Scheduler;
import org.quartz.SchedulerException;
import org.quartz.impl.DirectSchedulerFactory;
import org.quartz.impl.SchedulerRepository;
import org.quartz.impl.jdbcjobstore.InvalidConfigurationException;
import org.quartz.impl.jdbcjobstore.JobStoreTX;
import org.quartz.impl.jdbcjobstore.PostgreSQLDelegate;
import org.quartz.simpl.SimpleThreadPool;
import org.quartz.utils.ConnectionProvider;
import org.quartz.utils.DBConnectionManager;

/** Sets up a member of the Quartz cluster, whose store is in the catalog. */
final class QuartzCluster {
    /** This name is also in the migration that makes Quartz's tables. */
    private static final String NAME = "shardline";

    private static final long POLL_MILLIS = Duration.ofSeconds(5).toMillis();

    private QuartzCluster() {}

    /** The scheduler closes {@code pool} when it shuts down. */
    static synchronized Scheduler join(Database pool) throws SchedulerException {
        String instance = UUID.randomUUID().toString();
        DBConnectionManager.getInstance().addConnectionProvider(instance, new Connections(pool));
        JobStoreTX store = new JobStoreTX();
        store.setDataSource(instance);
        store.setTablePrefix(QuartzTables.PREFIX);
        store.setIsClustered(true);
        store.setUseProperties("true"); // never Java serialization
        store.setClusterCheckinInterval(POLL_MILLIS);
        store.setDbRetryInterval(POLL_MILLIS);
        store.setMakeThreadsDaemons(true);
        try {
            store.setDriverDelegateClass(PostgreSQLDelegate.class.getName());
        } catch (InvalidConfigurationException e) {
            throw new SchedulerException(e);
        }
        SimpleThreadPool threads = new SimpleThreadPool(1, Thread.NORM_PRIORITY);
        DirectSchedulerFactory.getInstance()
                .createScheduler(NAME, instance, threads, store, null, 0, POLL_MILLIS, POLL_MILLIS);
        // The repository is global, and would allow only one node in a JVM.
        Scheduler scheduler = SchedulerRepository.getInstance().lookup(NAME);
        SchedulerRepository.getInstance().remove(NAME);
        return scheduler;
    }

    private record Connections(Database pool) implements ConnectionProvider {
        /** A node that stalls while it holds Quartz's lock must not stop the others. */
        @Override
        public Connection getConnection() throws SQLException {
            Connection connection = pool.dataSource().getConnection();
            try (Statement statement = connection.createStatement()) {
                statement.execute("SET idle_in_transaction_session_timeout = '10s'");
                return connection;
            } catch (SQLException e) {
                connection.close();
                throw e;
            }
        }

        @Override
        public void initialize() {}

        @Override
        public void shutdown() {
            pool.close();
        }
    }
}
