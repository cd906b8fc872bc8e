package io.shardline.scheduler.cli;

import io.shardline.scheduler.config.BootLogging;
import io.shardline.support.ShardlineException;
import java.io.PrintWriter;
import java.util.Objects;
import org.springframework.boot.logging.LogLevel;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.UnmatchedArgumentException;

/** The command line. */
@Command(
        name = "shardline",
        description = "The shard assembly line for stock PostgreSQL.",
        mixinStandardHelpOptions = true,
        scope = ScopeType.INHERIT,
        sortOptions = false,
        usageHelpWidth = 100,
        synopsisSubcommandLabel = "COMMAND",
        versionProvider = Main.Version.class,
        exitCodeListHeading = "%nExit codes:%n",
        exitCodeList = {
            "0:all was done",
            "1:failed, or doctor found a fault",
            "2:bad command line, configuration or crontab",
            "3:refused, as it would break a promise",
            "4:busy: try again",
            "5:a database, the store or the gateway is unavailable",
            "6:a file is missing or damaged",
            "7:the coordinator is a copy, or the store is another one"
        },
        subcommands = {
            DemoCommand.class,
            ExampleCommand.class,
            ServeCommand.class,
            RunCommand.class,
            LoadCommand.class,
            StatusCommand.class,
            DoctorCommand.class,
            AlterCommand.class,
            ClaimCommand.class,
            ForkCommand.class,
            RotateCommand.class,
            UninstallCommand.class
        })
public final class Main {
    private Main() {}

    public static void main(String[] arguments) {
        System.exit(commandLine().setExecutionStrategy(Main::helpOrRun).execute(arguments));
    }

    /** Help is printed without the time that it takes to start logging. */
    private static int helpOrRun(CommandLine.ParseResult parsed) {
        Integer helped = CommandLine.executeHelpRequest(parsed);
        if (helped != null) {
            return helped;
        }
        BootLogging.start(LogLevel.ERROR);
        return new CommandLine.RunLast().execute(parsed);
    }

    /** Failures end as one message and an exit code. Only a fault of ours gets a stack trace. */
    public static CommandLine commandLine() {
        return new CommandLine(new Main())
                .setExpandAtFiles(false)
                .setParameterExceptionHandler((failure, arguments) -> {
                    PrintWriter err = failure.getCommandLine().getErr();
                    err.println("shardline: " + failure.getMessage());
                    if (arguments.length == 0) {
                        failure.getCommandLine().usage(err);
                    } else if (!UnmatchedArgumentException.printSuggestions(failure, err)) {
                        err.println("See: "
                                + failure.getCommandLine().getCommandSpec().qualifiedName() + " --help");
                    }
                    return ShardlineException.Kind.BAD_INPUT.exitCode;
                })
                .setExecutionExceptionHandler((failure, command, parsed) -> {
                    ShardlineException known = ShardlineException.of(failure);
                    if (UntilExit.signalled()) {
                        return known.kind().exitCode;
                    }
                    command.getErr().println("shardline: " + known.getMessage());
                    if (Boolean.getBoolean("shardline.debug")
                            || (known.kind() == ShardlineException.Kind.FAILED
                                    && !(failure instanceof ShardlineException))) {
                        failure.printStackTrace(command.getErr());
                    }
                    return known.kind().exitCode;
                });
    }

    static final class Version implements CommandLine.IVersionProvider {
        @Override
        public String[] getVersion() {
            return new String[] {
                "shardline "
                        + Objects.requireNonNullElse(
                                Main.class.getPackage().getImplementationVersion(), "(not packaged)")
            };
        }
    }
}
