# Prometheus rules. docs/operations.md has an entry for each alert. They expect the scrape job to be named shardline:
#
#   - job_name: shardline
#     metrics_path: /actuator/prometheus
#     authorization: {credentials_file: /etc/prometheus/shardline-read-token}
#     static_configs: [{targets: ["node1:8080", "node2:8080"]}]
#
# Every node reports on the whole installation, hence the aggregates.
groups:
  - name: shardline
    rules:
      - alert: ShardlineDown
        expr: absent(up{job="shardline"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No node answers: archived rows cannot be read, and no partitions are made"}

      - alert: ShardlineNodeDown
        expr: up{job="shardline"} == 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Node {{ $labels.instance }} does not answer"}

      - alert: ShardlineCoordinatorDown
        expr: min(shardline_health{check="coordinator"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No node reaches the coordinator"}

      - alert: ShardlinePartitionsLow
        expr: max by (table) (shardline_ready_seconds / (shardline_precreate_seconds > 0)) < 0.5
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.table }} has less than half of its partitions ahead"}

      - alert: ShardlinePartitionsRunningOut
        expr: max by (table) (shardline_ready_seconds / (shardline_precreate_seconds > 0)) < 0.15
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Inserts into {{ $labels.table }} fail, or soon will"}

      - alert: ShardlineArchiveUnreadable
        expr: max(shardline_health{check="archive"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Queries on archived rows fail"}

      - alert: ShardlineShardDown
        expr: max by (shard) (shardline_shard_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "Shard {{ $labels.shard }} takes no writes"}

      - alert: ShardlineStoreUnusable
        expr: max(shardline_health{check="store"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "The store fails, or does not belong to this coordinator"}

      - alert: ShardlineBacklogStuck
        expr: max(shardline_health{check="backlog"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Partitions are due for the archive, and none leaves"}

      - alert: ShardlineJobFailing
        expr: max(shardline_health{check="jobs"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations: {summary: "A job's last run failed"}

      - alert: ShardlineCrontabRejected
        expr: shardline_health{check="crontab"} > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} has a crontab that it could not start with"}

      - alert: ShardlineConfigurationNotInForce
        expr: shardline_health{check="configuration"} > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} does not run as its configuration file says"}
