/**
 * Errors, retries, fault points and other small tools that every module uses.
 */
package io.shardline.support;
