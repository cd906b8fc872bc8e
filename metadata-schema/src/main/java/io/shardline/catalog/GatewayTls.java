package io.shardline.catalog;

/** How a node's gateway encrypts. The catalog stores these names. */
public enum GatewayTls {
    /** It listens on loopback, and offers a certificate of its own making. */
    OPTIONAL,
    /** It listens beyond loopback, and requires TLS with a certificate of its own making. */
    SELF_SIGNED,
    /** It requires TLS with the certificate in its configuration. */
    CONFIGURED,
    /** A node of the earlier release, which does not say. */
    UNDECLARED
}
