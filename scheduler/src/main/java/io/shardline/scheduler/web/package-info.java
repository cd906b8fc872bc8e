/** HTTP: the API, the dashboard, Boot's endpoints, and the tokens that guard them. */
package io.shardline.scheduler.web;
