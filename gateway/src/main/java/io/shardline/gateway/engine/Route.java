package io.shardline.gateway.engine;

/**
 * Which way a query went, and why.
 *
 * @param path fast or exact for a batch of files; split or plain for a call of shardline.query
 * @param reason one of a few words, or "none"
 */
public record Route(String path, String reason) {
    public static final Route FAST = new Route("fast", "none");
}
