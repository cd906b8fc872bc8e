package io.shardline.catalog;

import io.shardline.catalog.sql.Sql;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The one row that says whose catalog this is. */
public record Installation(
        String id,
        String identity,
        boolean cutOff,
        long epoch,
        String gatewayPassword,
        @Nullable String previousGatewayPassword,
        long purgeEpoch) {

    public static Installation read(Sql sql) {
        return sql.one(
                "SELECT * FROM shardline.installation",
                row -> new Installation(
                        row.text("id"),
                        row.text("identity"),
                        row.flag("cut_off"),
                        row.number("epoch"),
                        row.text("gateway_password"),
                        row.textOrNull("previous_gateway_password"),
                        row.number("purge_epoch")));
    }

    /** The passwords that the gateway accepts: two, for the time after a rotation. */
    public List<String> gatewayPasswords() {
        return previousGatewayPassword == null
                ? List.of(gatewayPassword)
                : List.of(gatewayPassword, previousGatewayPassword);
    }

    @Override
    public String toString() {
        return id;
    }
}
