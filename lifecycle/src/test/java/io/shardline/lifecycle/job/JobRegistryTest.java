package io.shardline.lifecycle.job;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class JobRegistryTest {
    private record Idle(Job job) implements JobDefinition {
        @Override
        public JobPlanner planner(JobContext run) {
            return policy -> Plan.NOTHING;
        }
    }

    private final List<Idle> all =
            new ArrayList<>(Stream.of(Job.values()).map(Idle::new).toList());

    @Test
    void eachJobFindsItsOwnDefinition() {
        Collections.reverse(all);
        JobRegistry registry = new JobRegistry(all);

        assertThat(all)
                .allSatisfy(
                        definition -> assertThat(registry.get(definition.job())).isSameAs(definition));
    }

    @Test
    void aJobWithoutADefinitionIsAnError() {
        all.remove(new Idle(Job.HOLD));

        assertThatThrownBy(() -> new JobRegistry(all)).hasMessage("The job hold has no definition");
    }

    @Test
    void aJobWithTwoDefinitionsIsAnError() {
        all.add(new Idle(Job.HOLD));

        assertThatThrownBy(() -> new JobRegistry(all)).hasMessage("The job hold is defined twice");
    }
}
