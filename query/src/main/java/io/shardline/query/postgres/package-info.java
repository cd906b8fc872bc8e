/** What queries need from the coordinator: its functions, collations and time zones, and transactions for a client. */
package io.shardline.query.postgres;
