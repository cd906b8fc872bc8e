/** The jobs that place and lift holds, which keep retention away from a range. */
package io.shardline.lifecycle.hold;
