package io.shardline.lifecycle.cluster;

import io.shardline.catalog.CoordinatorStatus;
import io.shardline.catalog.sql.Database;
import io.shardline.catalog.sql.Endpoint;
import io.shardline.catalog.sql.Sql;
import io.shardline.support.ShardlineException;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Looks for a living original at every address that it is known to have had. It only reads there. */
public record PrimaryFinder(Database coordinator) {
    private static final Logger LOG = LoggerFactory.getLogger(PrimaryFinder.class);
    private static final Pattern HOSTS = Pattern.compile("(?<=^jdbc:postgresql://)[^/?]+");

    /** A parameter that comes twice has its later value. */
    private static final String IN_A_HURRY = "connectTimeout=1&loginTimeout=3&socketTimeout=2&targetServerType=any";

    /** A snapshot at the original's address on another machine looks restarted, until the original is seen to live. */
    public void refuseIfSnapshot() {
        CoordinatorStatus ours = coordinator.get(CoordinatorStatus::read);
        if (!ours.confirmed() && !ours.doubted()) {
            find(ours).ifPresent(reason -> coordinator.run(sql -> ours.refuse(sql, reason)));
        }
    }

    /** Says where the original runs, if that is not here. */
    Optional<String> find(CoordinatorStatus ours) {
        return Stream.concat(ours.urls().stream().flatMap(PrimaryFinder::hostsOf), Stream.ofNullable(ours.address()))
                .distinct()
                .filter(host -> standingAt(host)
                        .filter(theirs -> outranks(theirs, ours))
                        .isPresent())
                .findFirst()
                .map(host -> "This coordinator is a copy: the original runs at " + host);
    }

    private static boolean outranks(CoordinatorStatus theirs, CoordinatorStatus ours) {
        return theirs.installation().equals(ours.installation())
                && !theirs.incarnation().equals(ours.incarnation())
                && !theirs.isOlderTermThan(ours.epoch())
                && (ours.doubted() ? !theirs.doubted() : theirs.confirmed());
    }

    private static Stream<String> hostsOf(String url) {
        return HOSTS.matcher(url)
                .results()
                .flatMap(hosts -> Stream.of(hosts.group().split(",", -1)));
    }

    private Optional<CoordinatorStatus> standingAt(String host) {
        Endpoint usual = coordinator.endpoint();
        String url = HOSTS.matcher(usual.url()).replaceFirst(Matcher.quoteReplacement(host));
        Endpoint there =
                new Endpoint(url + (url.contains("?") ? "&" : "?") + IN_A_HURRY, usual.user(), usual.password());
        try (Database database = new Database("an earlier coordinator", there, 1);
                Sql sql = database.connect()) {
            return Optional.of(CoordinatorStatus.read(sql));
        } catch (ShardlineException e) {
            LOG.debug("No original answers at {}", host, e);
            return Optional.empty();
        }
    }
}
