package io.shardline.catalog;

import static io.shardline.catalog.sql.Quote.literal;

/** The view through which a session on the coordinator sends a request to the gateway, and reads the answer as text. */
public final class GatewayView {
    /** How many columns the view has for an answer. They are named c1, c2 and so on. */
    public static final int COLUMNS = 64;

    private GatewayView() {}

    /** A subquery, in parentheses, that makes the request and computes the given select list from its answer. */
    public static String subquery(String selectList, String request) {
        // OFFSET keeps the outer conditions from being sent to the gateway.
        return "(SELECT " + selectList + " FROM shardline.gateway WHERE request = " + literal(request) + " OFFSET 0)";
    }
}
