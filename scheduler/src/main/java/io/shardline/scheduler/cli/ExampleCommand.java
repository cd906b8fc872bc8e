package io.shardline.scheduler.cli;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

@Command(name = "example", description = "Print a commented configuration to start from.")
final class ExampleCommand implements Callable<Integer> {
    @Override
    public Integer call() throws IOException {
        try (InputStream example = requireNonNull(Main.class.getResourceAsStream("shardline.yaml"))) {
            example.transferTo(System.out);
        }
        return 0;
    }
}
