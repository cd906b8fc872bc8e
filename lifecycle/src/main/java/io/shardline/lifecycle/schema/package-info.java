/** Schema changes: making one with {@code alter}, and following one that was made straight on the root. */
package io.shardline.lifecycle.schema;
