/** The command line. Only {@code serve} and {@code demo} start an application context. */
package io.shardline.scheduler.cli;
