package io.shardline.lifecycle.job;

import io.shardline.lifecycle.config.TablePolicy;
import java.util.List;

/** What a job has left to do for one table. It is asked again after each round, and in a dry run changes nothing. */
public interface Plan {
    List<Task> tasks(Pass pass, TablePolicy policy);
}
