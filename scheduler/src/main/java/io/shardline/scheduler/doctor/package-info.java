/** The checks of {@code shardline doctor}, which leave no trace. */
package io.shardline.scheduler.doctor;
