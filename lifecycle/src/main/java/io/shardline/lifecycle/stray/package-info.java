/** Files in the store that no catalog row knows, as after a recovery, a rewound catalog or a stalled upload. */
package io.shardline.lifecycle.stray;
