package io.shardline.gateway.wire;

import io.shardline.gateway.wire.Backend.Result;
import io.shardline.query.rows.Cancellation;
import io.shardline.query.rows.RowStream;
import io.shardline.query.sql.Command;
import io.shardline.query.sql.CommandParser;
import io.shardline.query.sql.QueryException;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The simple and the extended query protocol, as far as libpq uses them: text values, and one portal. */
final class QueryProtocol implements AutoCloseable {
    private static final int TEXT_OID = 25;
    private static final int MAX_STATEMENTS = 10_000;

    private final MessageStream wire;
    private final Backend backend;
    private final Cancellation cancellation;
    private final WorkAhead workAhead;
    private final Map<String, Command> statements = new HashMap<>();
    private @Nullable Result portal;
    private boolean skippingToSync;
    private boolean ready = true;

    QueryProtocol(MessageStream wire, Backend backend, Cancellation cancellation) {
        this.wire = wire;
        this.backend = backend;
        this.cancellation = cancellation;
        workAhead = new WorkAhead(backend, cancellation);
    }

    /** Whether the connection could end now without cutting off any work. */
    boolean isAtRest() {
        return ready && backend.status() == 'I';
    }

    boolean isInTransaction() {
        return backend.status() != 'I';
    }

    boolean canCommitInAdvance() {
        return ready && workAhead.isDone() && backend.canCommitInAdvance();
    }

    /** Answers one message. Returns false when the client ends the session. */
    boolean handle(char type, MessageStream.Body body) throws IOException {
        if ("QPBDECHSX".indexOf(type) < 0) {
            throw new QueryException(QueryException.PROTOCOL_VIOLATION, "unexpected message type " + (int) type);
        }
        ready = false;
        if (type == 'X') {
            return false;
        }
        workAhead.finishBefore(type, body);
        if (type == 'S') {
            skippingToSync = false;
        } else if (!skippingToSync) {
            try {
                dispatch(type, body);
            } catch (IOException | SQLException | RuntimeException | StackOverflowError | OutOfMemoryError e) {
                closePortal();
                wire.sendError("ERROR", backend.failed(e));
                cancellation.reset();
                skippingToSync = type != 'Q';
            }
        }
        if (type == 'S' || (type == 'Q' && !skippingToSync)) {
            sendReady();
        }
        return true;
    }

    void sendReady() throws IOException {
        closePortal();
        wire.reply('Z').int8(backend.status()).send();
        wire.flush();
        ready = true;
        if (!wire.hasInput()) {
            workAhead.start();
        }
    }

    private void dispatch(char type, MessageStream.Body body) throws IOException, SQLException {
        switch (type) {
            case 'Q' -> query(body.string());
            case 'P' -> parse(body.string(), body.string());
            case 'B' -> bind(body);
            case 'D' -> {
                if (body.int8() != 'P') {
                    throw QueryException.unsupported("describing a prepared statement");
                }
                describe(portal());
            }
            case 'E' -> complete(portal());
            case 'C' -> {
                if (body.int8() == 'S') {
                    statements.remove(body.string());
                }
                wire.reply('3').send();
            }
            default -> wire.flush();
        }
    }

    private void query(String sql) throws IOException, SQLException {
        List<Command> commands = CommandParser.parse(sql);
        if (commands.isEmpty()) {
            wire.reply('I').send();
        }
        for (Command command : commands) {
            Result result = start(command, List.of());
            if (result.rows() != null) {
                describe(result);
            }
            complete(result);
        }
    }

    private void parse(String name, String sql) throws IOException {
        List<Command> commands = CommandParser.parse(sql);
        if (commands.size() != 1) {
            throw new QueryException(QueryException.SYNTAX_ERROR, "a prepared statement must be one command");
        }
        if (statements.size() >= MAX_STATEMENTS) {
            throw new QueryException(QueryException.LIMIT_EXCEEDED, "too many prepared statements");
        }
        statements.put(name, commands.get(0));
        wire.reply('1').send();
    }

    /** Runs the statement before the client asks for that, since its description is known only from its result. */
    private void bind(MessageStream.Body body) throws IOException, SQLException {
        body.string();
        String name = body.string();
        Command command = statements.get(name);
        if (command == null) {
            throw new QueryException(
                    QueryException.UNDEFINED_STATEMENT, "prepared statement \"" + name + "\" does not exist");
        }
        requireText(body);
        List<@Nullable String> parameters = new ArrayList<>();
        for (int left = body.int16(); left > 0; left--) {
            int length = body.int32();
            parameters.add(length == -1 ? null : body.text(length));
        }
        requireText(body);
        start(command, parameters);
        wire.reply('2').send();
    }

    private static void requireText(MessageStream.Body body) {
        for (int left = body.int16(); left > 0; left--) {
            if (body.int16() != 0) {
                throw QueryException.unsupported("binary values");
            }
        }
    }

    private Result start(Command command, List<@Nullable String> parameters) throws IOException, SQLException {
        closePortal();
        if (command instanceof Command.Control control && control.verb() == Command.Verb.DEALLOCATE) {
            statements
                    .keySet()
                    .removeIf(name -> control.name().isEmpty() || control.name().equals(name));
        }
        workAhead.note(command);
        portal = backend.execute(command, parameters);
        return portal;
    }

    private Result portal() {
        if (portal == null) {
            throw new QueryException(QueryException.UNDEFINED_CURSOR, "portal does not exist");
        }
        return portal;
    }

    private void describe(Result result) throws IOException {
        if (result.rows() == null) {
            wire.reply('n').send();
            return;
        }
        MessageStream.Reply description = wire.reply('T').int16(result.width());
        for (int column = 1; column <= result.width(); column++) {
            description
                    .string("c" + column)
                    .int32(0)
                    .int16(0)
                    .int32(TEXT_OID)
                    .int16(-1)
                    .int32(-1)
                    .int16(0);
        }
        description.send();
    }

    private void complete(Result result) throws IOException, SQLException {
        String tag = result.tag();
        RowStream rows = result.rows();
        if (rows != null) {
            long count = 0;
            for (byte[] row = rows.next(); row != null; row = rows.next()) {
                cancellation.check();
                wire.sendRow(row);
                count++;
            }
            tag += " " + count;
        }
        closePortal();
        wire.reply('C').string(tag).send();
    }

    @Override
    public void close() {
        workAhead.stop();
        closePortal();
    }

    private void closePortal() {
        RowStream rows = portal == null ? null : portal.rows();
        portal = null;
        if (rows != null) {
            rows.close();
        }
    }
}
