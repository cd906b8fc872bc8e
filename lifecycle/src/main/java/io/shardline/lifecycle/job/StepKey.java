package io.shardline.lifecycle.job;

/**
 * Identifies a step from one plan of a run to the next, so that the loop knows which steps have run or failed. Each
 * planner implements it with small records of its own.
 */
public interface StepKey {}
