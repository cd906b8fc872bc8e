/** The server's side of the PostgreSQL protocol: framing, TLS, login and cancels. A {@code Backend} runs the statements. */
package io.shardline.gateway.wire;
