/** The job engine: requests, the registry of jobs, plans, and the loop that carries plans out. It knows no job's work. */
package io.shardline.lifecycle.job;
