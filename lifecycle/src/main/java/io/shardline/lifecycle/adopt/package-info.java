/** Takes over a table that already holds rows, without copying them and while the application uses it. */
package io.shardline.lifecycle.adopt;
